"""The reference buffer's model: the spec as a program."""
