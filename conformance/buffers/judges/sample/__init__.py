"""SAMPLE: which steps are drawn, how often, and how independently."""
