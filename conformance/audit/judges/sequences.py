"""Which rows of a batch of sequences are padding, and whether the rest are consecutive."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from replayspec.conformance.audit import faults
from replayspec.conformance.audit.findings import Findings, Witness
from replayspec.conformance.audit.flatten import PRESENT, Array, Columns
from replayspec.conformance.audit.judges import telling
from replayspec.conformance.audit.read.frames import Frames
from replayspec.conformance.audit.read.names import suggests
from replayspec.conformance.audit.read.pairs import Prints
from replayspec.conformance.audit.read.table import ALONG
from replayspec.conformance.audit.read.views import label
from replayspec.conformance.audit.record.fingerprints import combined
from replayspec.conformance.audit.record.tape import ENDED, START

_CANDIDATES, _MOST_INTERLEAVED = 512, 16


class Sequences(NamedTuple):
    """What the order of a table's rows shows."""

    is_step: Array
    findings: Findings
    description: str
    """Empty if the rows are independent, as in a batch of minibatches."""


class _Neighbours:
    """Rows beside those that come after them, and how the two are related on the tape."""

    def __init__(self, frames: Frames, prints: Prints, rows: Array, later: Array) -> None:
        self.rows, self.later = rows, later
        tape, leaf, keys = frames.tape, frames.obs[0].leaf, prints.obs[0][:, -1]
        index = tape.index(leaf)
        _, firsts, back = np.unique(combined(keys[rows], keys[later]), True, True)
        a, b = keys[rows[firsts]], keys[later[firsts]]
        pair, nodes = index.find(a, _CANDIDATES)
        after = tape.ahead(nodes, 1)[:, 1]
        last = np.where(after, after, nodes)
        is_end = (tape.marks[last] & ENDED > 0) | (tape.marks[tape.after[last]] & START > 0)

        def any_of(holds: Array) -> Array:
            return (np.bincount(pair[holds], minlength=len(a)) > 0)[back]

        self.follows = any_of((after > 0) & (tape.keys[leaf][after] == b[pair]))
        self.ends = any_of(is_end)
        self.is_known = ((index.count(a) > 0) & (index.count(a) <= _CANDIDATES))[back]
        self.is_known &= index.count(b)[back] > 0
        if prints.next_obs:  # A row may stand for several steps. It is judged on its own.
            self.follows |= (prints.next_obs[0][rows, -1] == keys[later]) & ~self.ends

    @property
    def share(self) -> float:
        return float(self.follows[self.is_known].mean()) if self.is_known.any() else 0.0


def judge_sequences(
    frames: Frames, prints: Prints, table: Columns, spare: Columns, is_named: bool
) -> Sequences:
    """`is_named` says that the source calls its batches sequences."""
    present = table.get(PRESENT, np.ones(len(prints.obs[0]), bool))
    if ALONG[0] not in table:
        return Sequences(present, Findings(), "")
    is_real = present & ~(prints.is_blank & (frames.obs[0].leaf.size > 1))
    successors = [np.arange(len(present)) + table[name] for name in ALONG]
    for most_hops in (1, _MOST_INTERLEAVED):  # The slots of several envs may take turns.
        lags = range(1, most_hops + 1)
        shares = [
            [_neighbours(frames, prints, is_real, s, n).share for n in lags] for s in successors
        ]
        if max(map(max, shares)) >= 0.5:
            break
    axis = int(max(shares[1]) > max(shares[0]) + 0.2)
    if max(shares[axis]) < 0.5 and frames.next_obs and not is_named:
        return Sequences(present, Findings(), "")
    successor = successors[axis]
    last = successor
    for _ in range(len(last).bit_length()):
        last = last[last]
    is_real |= present & (np.bincount(last, is_real, len(last)) == 0)[last]  # Blank throughout.
    mask = _mask(_neighbours(frames, prints, present, successor, 1), spare, last, prints.is_blank)
    if mask:
        is_real &= mask[1]
    description = f"along axis {1 - axis}" + (f", masked by {label(mask[0])}" if mask else "")
    near = _neighbours(frames, prints, is_real, successor, 1)
    return Sequences(is_real, _breaks(frames, prints, near, spare), description)


def _neighbours(
    frames: Frames, prints: Prints, is_real: Array, successor: Array, hops: int
) -> _Neighbours:
    rows = before = later = np.arange(len(successor))
    for _ in range(hops):
        before, later = later, successor[later]
    both = (later != before) & is_real & is_real[later]
    return _Neighbours(frames, prints, rows[both], later[both])


def _mask(
    near: _Neighbours, spare: Columns, last: Array, is_blank: Array
) -> tuple[str, Array] | None:
    """A column that keeps one run of each sequence, and drops what does not belong to it."""
    found = []
    for name, column in spare.items():
        if column.shape[1] > 1 or not np.isin(column, (0, 1)).all():
            continue
        for keeps in (column[:, 0] == 1, column[:, 0] == 0):
            first, second = keeps[near.rows], keeps[near.later]
            runs = np.bincount(last, keeps, len(last))
            runs -= np.bincount(last[near.rows], first & second, len(last))
            edges = first != second
            if not ((runs[np.unique(last)] == 1).all() and edges.any()):
                continue
            # `1 - done` and a burn-in's mask keep one run too, but what they drop does belong.
            is_padding = near.follows[edges].mean() < (0.9 if suggests(name, "padding") else 0.5)
            if is_blank[~keeps].all() or (is_padding and near.follows[first & second].mean() > 0.5):
                found.append((name, keeps))
    return max(found, key=lambda mask: (mask[1] & ~is_blank).sum(), default=None)


def _breaks(frames: Frames, prints: Prints, near: _Neighbours, spare: Columns) -> Findings:
    is_break = near.is_known & ~near.follows
    inside = near.follows & ~near.ends
    for is_marked in _marks(near, spare) if is_break.any() and inside.any() else ():
        if not is_marked[inside].any():
            is_break &= ~is_marked
    findings, tape, leaf = Findings(), frames.tape, frames.obs[0].leaf
    keys = prints.obs[0][:, -1]
    is_break &= ~(near.ends & (keys[near.rows] == keys[near.later]))  # Padded with the last row.
    for fault, at_end in ((faults.SEQUENCE_EPISODE, True), (faults.SEQUENCE_GAP, False)):
        if len(pairs := np.flatnonzero(is_break & (near.ends == at_end))):
            first, second = keys[near.rows[pairs[0]]], keys[near.later[pairs[0]]]
            node = int(tape.index(leaf).find(np.array([first]), 1)[1][0])
            witness = Witness(
                telling.place(tape, node, "step").capitalize(),
                "then the episode's next step, or padding",
                f"then {telling.frame_with(tape, leaf, second, node)}",
            )
            findings.add(fault, len(pairs), witness)
    return findings


def _marks(near: _Neighbours, spare: Columns) -> Iterator[Array]:
    """Ways in which a column may mark a break: as `done`, `is_first`, `t` or an episode's id."""
    for column in spare.values():
        if column.shape[1] == 1 and np.array_equal(column, np.rint(column + 0.0)):
            first, second = column[near.rows, 0], column[near.later, 0]
            yield from (first == 0, first == 1, second == 0, second == 1)
            if len(np.unique(column)) > 2:
                yield first != second
