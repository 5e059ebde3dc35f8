"""The reference implementation, written to be checked against the spec by eye."""
