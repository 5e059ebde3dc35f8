"""The `replayspec` command: one module for each subcommand."""
