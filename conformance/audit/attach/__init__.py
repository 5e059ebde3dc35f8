"""Attaching an audit to a script that knows nothing of it."""
