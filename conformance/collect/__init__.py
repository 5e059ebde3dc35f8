"""Checking collectors, against what toy envs say really happened."""
