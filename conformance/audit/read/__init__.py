"""Working out from their contents what the columns of a batch are."""
