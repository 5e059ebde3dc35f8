"""`python -m replayspec`."""

from replayspec.cli.app import main

main()
