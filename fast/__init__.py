"""`Buffer`, the tuned implementation. `store.py` explains how it keeps steps."""

from replayspec.spec.errors import needs_extra

with needs_extra("fast", "Buffer"):
    import numba  # noqa: F401
