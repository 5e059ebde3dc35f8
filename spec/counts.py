"""Whole numbers that callers pass."""

import operator
from typing import Any

from replayspec.spec.errors import InputError

MAX_COUNT = 2**60
"""No id or `t` comes near this, so sums of a few of them fit an int64."""


def checked_count(name: str, value: Any, minimum: int = 1) -> int:
    """A whole number of at least `minimum`."""
    try:
        count = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r}.") from None
    if count < minimum:
        raise InputError(f"{name} must be at least {minimum}, not {count}.")
    if count > MAX_COUNT:
        raise InputError(f"{name} must be at most {MAX_COUNT:,}.")
    return count
