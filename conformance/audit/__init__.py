"""Auditing a live run: what the envs really did, against the batches that the learner gets."""
