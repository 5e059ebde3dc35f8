"""The rules: one module for each group, gathered in `registry`."""
