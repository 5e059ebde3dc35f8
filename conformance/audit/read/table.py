"""A batch as a table of single rows, also if it came as sequences."""

import re
from collections import Counter
from math import prod

import numpy as np

from replayspec.conformance.audit.flatten import PRESENT, Array, Columns
from replayspec.conformance.audit.read.packed import PACKED, may_be_packed

ALONG = "<next along axis 1>", "<next along axis 0>"
"""Columns that say how many rows further on a sequence continues, or 0 where it ends."""
_FEWEST_COLUMNS = 3
_BESIDE_THE_POINT = re.compile(r"(^|\.)(infos?|policy)\.(?!.*(trunc|time))", re.IGNORECASE)


def as_table(columns: Columns, frame_sizes: set[int]) -> Columns:
    """The columns that have one entry for each row. If these are too few for a batch, none."""
    columns = {n: c for n, c in columns.items() if c.ndim and not _BESIDE_THE_POINT.search(n)}
    if len(columns) <= _FEWEST_COLUMNS:  # Beside one matrix there may be indices and weights.
        wide = [column for column in columns.values() if width(column) > 1]
        if len(wide) == 1 and may_be_packed(wide[0], frame_sizes):
            return {PACKED: wide[0]}
    if len(columns) < _FEWEST_COLUMNS:
        return {}
    if grid := _grid(columns, frame_sizes):
        return _unrolled(columns, *grid)
    count = Counter(len(column) for column in columns.values()).most_common(1)[0][0]
    if count == 1 and all(column.ndim > 1 for column in columns.values()):
        inner = {name: column[0] for name, column in columns.items()}
        if len({len(column) for column in inner.values()}) == 1:
            return as_table(inner, frame_sizes)
    table = {name: column for name, column in columns.items() if len(column) == count}
    table.pop(PRESENT, None)
    return table if len(table) >= _FEWEST_COLUMNS else {}


def rows_in(table: Columns) -> int:
    """How many rows a table has."""
    return len(next(iter(table.values()), ()))


def taken(table: Columns, rows: Array) -> Columns:
    """Some of a table's rows."""
    return {name: column[rows] for name, column in table.items()}


def width(column: Array) -> int:
    """How many values each row has."""
    return prod(column.shape[1:])


def _grid(columns: Columns, frame_sizes: set[int]) -> tuple[int, int] | None:
    """The two leading axes of a batch of sequences, as its single numbers show them."""
    shapes = [column.shape for column in columns.values() if column.ndim > 1]
    numbers = [shape[:2] for shape in shapes if shape[1] > 1 and prod(shape[2:]) == 1]
    if len(numbers) < 2 or (max(map(len, shapes)) == 2 and 1 not in frame_sizes):
        return None
    for (first, second), votes in Counter(numbers).most_common():
        if votes < 2:
            continue
        inside = [c for c in columns.values() if _spare_axis(c, first, second) is not None]
        single = [c for c in columns.values() if c.size == first]
        has_frames = any(prod(c.shape[2:]) % size == 0 for c in inside for size in frame_sizes)
        if has_frames and len(inside) > len(single):
            return first, second
    return None


def _spare_axis(column: Array, first: int, second: int) -> int | None:
    """The axis on which a column has one more frame than there are steps, or -1 if on neither."""
    fits = {(first, second): -1, (first + 1, second): 0, (first, second + 1): 1}
    return fits.get(column.shape[:2])


def _unrolled(columns: Columns, first: int, second: int) -> Columns:
    grids = {}
    for name, column in columns.items():
        axis = _spare_axis(column, first, second)
        if axis == -1:
            grids[name] = column
        elif axis is not None:
            grids[f"{name}[:-1]"] = np.delete(column, -1, axis)
            grids[f"{name}[1:]"] = np.delete(column, 0, axis)
    across, down = np.ones((first, second), np.int32), np.full((first, second), second, np.int32)
    across[:, -1] = down[-1] = 0
    grids |= dict(zip(ALONG, (across, down), strict=True))
    return {name: grid.reshape(first * second, *grid.shape[2:]) for name, grid in grids.items()}
