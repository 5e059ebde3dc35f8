"""Batches that are one matrix, with each row's frames, action and reward side by side."""

from collections.abc import Iterable

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.record.tape import Tape

PACKED = "<packed>"
_ROWS, _MOST_OTHER_VALUES = 128, 64


def may_be_packed(column: Array, frame_sizes: set[int]) -> bool:
    """Whether there is room for two frames and a few more values."""
    rooms = (column.shape[-1] - 2 * size for size in frame_sizes if size > 1)
    return column.ndim == 2 and any(2 <= room <= _MOST_OTHER_VALUES for room in rooms)


def unpacked(matrix: Array, tapes: Iterable[Tape]) -> Columns:
    """Its columns, if it holds recorded frames in two places."""
    probe = matrix[:: len(matrix) // _ROWS + 1]
    for tape in tapes:
        leaf = tape.leaves[0]
        if not may_be_packed(matrix, {leaf.size}):
            continue
        starts = range(matrix.shape[1] - leaf.size + 1)
        keys = [leaf.keys(probe[:, start : start + leaf.size]) for start in starts]
        known = [len(np.unique(each[tape.index(leaf).count(each) > 0])) for each in keys]
        first, second = sorted(np.argsort(known)[-2:].tolist())
        if not min(known[first], known[second]) or second - first < leaf.size:
            continue
        columns, start, action_size = {}, 0, tape.action_size
        while start < matrix.shape[1]:
            if start in (first, second):
                size = leaf.size
            else:  # The action is taken to come before the other numbers.
                size, action_size = action_size, 1
            columns[f"[:, {start}:{start + size}]"] = matrix[:, start : start + size]
            start += size
        return columns
    return {PACKED: matrix}
