"""The ways in which a column may hold an env's frames: cast, scaled, transposed, stacked or cut."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import mul

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.table import width
from replayspec.conformance.audit.record.fingerprints import LONGEST_STACK, Leaf

_TO_BYTES = {
    "": (1.0, 0.0),
    "bytes over 255": (255.0, 0.0),
    "bytes over 256": (256.0, 0.0),
    "bytes scaled to [-0.5, 0.5]": (255.0, 127.5),
    "bytes scaled to [-1, 1]": (127.5, 127.5),
}
_TRANSPOSES: dict[int, list[tuple[int, ...]]] = {
    3: [(2, 0, 1), (1, 2, 0)],
    4: [(0, 3, 1, 2), (3, 0, 1, 2), (1, 2, 3, 0)],
}
_MOST_OFFSETS = 64


@dataclass(frozen=True)
class View:
    """How to get frames of one leaf out of a column."""

    column: str
    leaf: Leaf
    shape: tuple[int, ...]
    """A row's values take this shape."""
    axes: tuple[int, ...]
    """In this order, the first axis is the stack and the rest are the leaf's own."""
    frames: tuple[int, ...] = (0,)
    """The positions on the stack's axis to take, oldest first."""
    offset: int | None = None
    """Where the frame begins, in a row that holds other values too."""
    scaling: str = ""
    one_hot: bool = False

    def values(self, table: Columns) -> Array:
        """Shaped (rows, frames, *leaf). A missing frame is blank."""
        rows = table[self.column].reshape(len(table[self.column]), -1)
        if rows.dtype.kind == "f":
            rows = np.where(np.isnan(rows[:, :1]), 0, rows) if np.isnan(rows[:, 0]).any() else rows
            if self.leaf.is_bytes:
                scale, shift = _TO_BYTES[self.scaling]
                rows = np.rint(rows * np.float32(scale) + np.float32(shift))
        if self.one_hot:
            rows = rows.argmax(1)[:, None]
        if self.offset is not None:
            rows = rows[:, self.offset : self.offset + self.leaf.size]
        stacks = rows.reshape(len(rows), *self.shape).transpose(0, *[a + 1 for a in self.axes])
        return stacks if self.frames == tuple(range(stacks.shape[1])) else stacks[:, self.frames]

    def keys(self, table: Columns) -> Array:
        """Shaped (rows, frames)."""
        values = self.values(table)
        return np.column_stack([self.leaf.keys(values[:, i]) for i in range(len(self.frames))])

    def is_like(self, other: "View") -> bool:
        """Whether both read their columns in the same way."""
        return replace(self, column=other.column) == other

    def __str__(self) -> str:
        own = [axis for axis in self.axes[1:] if self.shape[axis] > 1]
        traits = {
            f"values {self.offset} to {(self.offset or 0) + self.leaf.size - 1}": (
                self.offset is not None
            ),
            f"stacks of {len(self.frames)}": len(self.frames) > 1,
            "newest first": self.frames[0] > self.frames[-1],
            "transposed": own != sorted(own),
            "one-hot": self.one_hot,
            "cast to float16": self.leaf.form == "float16",
            self.scaling: bool(self.scaling),
        }
        shown = ", ".join(trait for trait, holds in traits.items() if holds)
        return f"{label(self.column)} ({shown})" if shown else label(self.column)


def label(column: str) -> str:
    """A column's name as its user would write it."""
    parts = (f"[{part}]" if part.isdigit() else f".{part}" for part in column.split("."))
    return "batch" + "".join(parts).replace(".[", "[")


def views_of(name: str, column: Array, leaf: Leaf) -> Iterator[View]:
    """Every view that the shapes allow."""
    scalings = [""]
    if leaf.is_bytes and column.dtype.kind == "f" and not np.nanmax(np.abs(column)) > 1:
        scalings = list(_TO_BYTES)
    for view in _geometries(name, column, leaf):
        yield from (replace(view, scaling=scaling) for scaling in scalings)


def _geometries(name: str, column: Array, leaf: Leaf) -> Iterator[View]:
    size, own = width(column), tuple(n for n in leaf.shape if n > 1)
    is_flat = sum(n > 1 for n in column.shape[1:]) <= 1
    plain = View(name, leaf, (1, leaf.size), (0, 1))
    if leaf.size == 1 and size > 1 and (np.count_nonzero(column == 1) >= len(column) / 2):
        ones, zeros = (np.count_nonzero(column == value) for value in (1, 0))
        if ones <= len(column) and ones + zeros + np.isnan(column).sum() == column.size:
            yield replace(plain, one_hot=True)
            return
    depth, rest = divmod(size, leaf.size)
    if not rest and depth <= LONGEST_STACK + 1:
        for order in (tuple(range(len(own))), *_TRANSPOSES.get(len(own), [])):
            for place in range(len(own) + 1 if depth > 1 else 1):
                held = [axis + 1 for axis in order]
                held.insert(place, 0)
                shape = tuple([depth, *own][axis] for axis in held)
                if _merges_into(shape, column.shape[1:]):
                    axes, frames = tuple(np.argsort(held).tolist()), tuple(range(depth))
                    yield View(name, leaf, shape, axes, frames)
                    if depth > 1:
                        yield View(name, leaf, shape, axes, frames[::-1])
    if is_flat and size > leaf.size:
        spare = size - leaf.size
        offsets = range(spare + 1) if spare <= _MOST_OFFSETS else (0, spare)
        yield from (replace(plain, offset=offset) for offset in offsets)


def _merges_into(shape: tuple[int, ...], merged: tuple[int, ...]) -> bool:
    """Whether joining neighbouring axes of `shape` gives `merged`."""
    return set(accumulate(merged, mul)) <= {1, *accumulate(shape, mul)}
