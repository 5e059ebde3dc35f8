"""Checking functions that pad episodes and estimate advantages."""
