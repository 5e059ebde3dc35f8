"""Checking a buffer: histories, the ledger of what they fed, and the judges."""
