"""Judging rows against the record."""
