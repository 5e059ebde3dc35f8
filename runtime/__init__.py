"""What both of our buffers share: locking, validation, merging and checkpoints."""
