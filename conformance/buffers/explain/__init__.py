"""A history in pictures and words."""
