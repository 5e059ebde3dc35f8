"""Judges compare observations with the ledger, and change neither. Each file is a rule group.

UPDATE and SAVE need none: `blame.py` gives their rules the failures that need those calls.
"""
