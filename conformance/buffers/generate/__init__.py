"""Strategies for histories, and simpler versions of one."""
