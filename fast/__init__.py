"""`Buffer`, the tuned twin of the reference."""
