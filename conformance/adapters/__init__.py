"""One thin translation to each library that `replayspec check` knows by name."""
