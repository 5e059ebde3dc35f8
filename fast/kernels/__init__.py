"""The compiled functions that read and write a `Store`."""
