"""Telling apart the ids of several buffers, once their rows share a batch.

Every buffer counts its ids from 1. So each also has an *origin*, a random number that its batches
remember. Where batches of several origins are joined, each id becomes a negative number that
spells out both. That survives shuffling, slicing and a round trip through a tensor.
"""

import secrets

import numpy as np

from replayspec.spec.errors import InputError
from replayspec.spec.tree import Array

UNKNOWN = 0
"""The origin of a batch that no single buffer returned."""
_ID_BITS = 40
_ID_LIMIT = 1 << _ID_BITS
_ORIGINS = range(1 << 21, 1 << 22)
"""A band that leaves out the negative numbers that mistakes give, such as -1 and -2**63."""


def new_origin() -> int:
    """An origin that two buffers share with a probability of 1 in 2 million."""
    return secrets.choice(_ORIGINS)


def tagged(ids: Array, origins: Array) -> Array:
    """The ids with each row's origin in them. Padding's zeros stay."""
    if ids.dtype != np.int64 or ids.max(initial=0) >= _ID_LIMIT:
        raise InputError(
            "Batches of several buffers need int64 ids below 2**40. "
            "Concatenate them before you convert them."
        )
    origins = origins.reshape(-1, *[1] * (ids.ndim - 1))
    return np.where((ids > 0) & (origins != UNKNOWN), -(origins << _ID_BITS | ids), ids)


def untagged(ids: Array, origin: int) -> tuple[Array, Array]:
    """The ids as the buffer with this origin knows them, and which of them are another's."""
    is_own = -ids >> _ID_BITS == origin
    return np.where(is_own, -ids % _ID_LIMIT, ids), is_tagged(ids) & ~is_own


def is_tagged(ids: Array) -> Array:
    """Which ids name their buffer."""
    origins = -ids >> _ID_BITS
    return (origins >= _ORIGINS.start) & (origins < _ORIGINS.stop)
