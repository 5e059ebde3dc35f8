"""The further parts of a dict observation: its other leaves, and hindsight goals."""

from typing import NamedTuple, Self

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.views import View, views_of
from replayspec.conformance.audit.record.fingerprints import combined, fingerprint
from replayspec.conformance.audit.record.tape import ACHIEVED, DESIRED, REACHED, Tape

_CANDIDATES = 256


class Match(NamedTuple):
    """A view under which a column's rows are recorded frames."""

    view: View
    keys: Array
    variety: int
    """How many different frames were recognised."""


class Sample(NamedTuple):
    """Rows beside the steps that they may be."""

    tape: Tape
    rows: Array
    nodes: tuple[Array, Array]
    """Where each step's window begins, and where it ends."""

    @classmethod
    def of(cls, tape: Tape, sides: list[Match], n_step: int) -> Self:
        """From the leaf that finds a row, on each side."""
        leaf = sides[0].view.leaf
        rows, nodes = tape.index(leaf).find(sides[0].keys[:, -1], _CANDIDATES)
        path = tape.ahead(nodes, n_step)
        ends = path[np.arange(len(path)), np.count_nonzero(path, axis=1) - 1]
        fits = tape.keys[leaf][ends] == sides[-1].keys[rows, -1]
        fits = fits if len(sides) > 1 and fits.any() else np.ones(len(rows), bool)
        return cls(tape, rows[fits], (nodes[fits], ends[fits]))

    def share(self, holds: Array) -> float:
        """The share of rows with a step for which this holds."""
        return len(np.unique(self.rows[holds])) / len(np.unique(self.rows))


def other_leaves(sample: Sample, sides: list[Match], matches: list[Match]) -> list[list[View]]:
    """For each side, its first view and one for each other leaf that the batch has."""
    tape, views = sample.tape, [[side.view] for side in sides]
    for leaf in tape.leaves:
        if leaf.path == sides[0].view.leaf.path or (tape.goals and leaf.path == DESIRED):
            continue
        for side, nodes in zip(views, sample.nodes, strict=False):
            used = [view for each in views for view in each]
            free = [m for m in matches if m.view.leaf.path == leaf.path and _is_free(m.view, used)]
            scores = [_fit(sample, nodes, match, side[0]) for match in free]
            if scores and max(scores) >= 0.9:
                side.append(free[int(np.argmax(scores))].view)
    return views


def goal_views(sample: Sample, table: Columns, used: list[View]) -> tuple[View, ...]:
    """The columns that hold a desired goal, be it the env's own or one that was achieved."""
    if not (goals := sample.tape.goals):
        return ()
    found = []
    for name, column in table.items():
        views = [v for v in views_of(name, column, goals[DESIRED]) if len(v.frames) == 1]
        scored = [(_as_goal(sample, v, table), v) for v in views if _is_free(v, used)]
        if scored and (best := max(scored, key=lambda pair: pair[0]))[0] >= 0.9:
            found.append(best[1])
    return tuple(found)


def _fit(sample: Sample, nodes: Array, match: Match, first: View) -> float:
    view = match.view
    share = sample.share(sample.tape.keys[view.leaf][nodes] == match.keys[sample.rows, -1])
    stem = first.column.removesuffix(first.leaf.path)
    if view.column == stem + view.leaf.path and (stem or not view.column.isdigit()):
        return share + 0.9 + 0.01 * len(view.frames)
    if view.leaf.size == 1 and view.column != first.column and (share < 1 or match.variety < 3):
        return 0  # It may as well be a flag.
    return share + 0.01 * (view.column == first.column)


def _as_goal(sample: Sample, view: View, table: Columns) -> float:
    tape, every = sample.tape, view.keys(table)[:, 0]
    if view.column.endswith(DESIRED) and view.offset is None:
        return 2
    keys, nodes = every[sample.rows], sample.nodes[0]
    achieved, desired = tape.goals[ACHIEVED], tape.goals[DESIRED]
    is_copy = max(sample.share(tape.keys[achieved][side] == keys) for side in sample.nodes) > 0.99
    actions = fingerprint(tape.action[tape.after[nodes]])
    if (
        is_copy
        or sample.share(actions == keys) > 0.9
        or (view.leaf.size == 1 and len(np.unique(every)) < 3)
    ):
        return 0
    known = tape.index(achieved).count(keys) + tape.index(desired).count(keys) > 0
    reached = tape.index(REACHED).count(combined(keys, tape.episode[nodes])) > 0
    return sample.share(known) + 0.5 * sample.share(reached | (tape.keys[desired][nodes] == keys))


def _is_free(view: View, used: list[View]) -> bool:
    """Whether no view in use reads the same values."""

    def overlaps(other: View) -> bool:
        if view.offset is None or other.offset is None:
            return True
        return -view.leaf.size < view.offset - other.offset < other.leaf.size

    return not any(other.column == view.column and overlaps(other) for other in used)
