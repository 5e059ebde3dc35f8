"""Calling the backend, and noting what it did. Nothing here names a rule."""
