"""The reference for the PADDING rules: padding, the bootstrap step and GAE."""
