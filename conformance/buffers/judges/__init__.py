"""Each module compares one aspect of what a buffer returned with the ledger."""
