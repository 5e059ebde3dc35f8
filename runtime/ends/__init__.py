"""What `add` makes of the rows around an episode's end, in both buffers."""
