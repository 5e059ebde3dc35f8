"""A run's record, and ways to show it. Each view keeps foreign text as text."""
