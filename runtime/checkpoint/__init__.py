"""The checkpoint file: an uncompressed ZIP of one JSON header and `.npy` arrays, without pickle."""
