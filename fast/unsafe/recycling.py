"""Using the memory of large batches again, once nothing refers to it any more.

The allocator hands large blocks back to the system, which must clear every page before the next
batch can use it. For 256 Atari rows, that takes four times as long as filling them.
"""

import math
import sys
from typing import Any

import numpy as np

from replayspec.spec.tree import Array

_SMALLEST_BYTES, _MOST_BYTES = 1 << 19, 1 << 28
_MOST_BLOCKS = 16


def _references(blocks: list[Array], index: int) -> int:
    return sys.getrefcount(blocks[index])


_WHEN_IDLE = _references([np.empty(0)], 0)


def is_worth_recycling(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    """Whether such an array should come from a `Recycler`."""
    return _SMALLEST_BYTES <= math.prod(shape) * dtype.itemsize <= _MOST_BYTES


class Recycler:
    """Holds on to at most 256 MiB. Each array, view or tensor on a block counts as a reference."""

    def __init__(self) -> None:
        self._blocks: list[Array] = []

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """Like `numpy.empty`."""
        blocks, nbytes = self._blocks, math.prod(shape) * dtype.itemsize
        for index in range(len(blocks)):
            if len(blocks[index]) == nbytes and _references(blocks, index) == _WHEN_IDLE:
                return np.ndarray(shape, dtype, blocks[index])
        blocks.append(np.empty(nbytes, np.uint8))
        while len(blocks) > _MOST_BLOCKS or sum(map(len, blocks)) > _MOST_BYTES:
            del blocks[0]
        return np.ndarray(shape, dtype, blocks[-1])
