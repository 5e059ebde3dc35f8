"""The whole reading of a table: its frames, and then its other columns."""

from dataclasses import dataclass

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.frames import Frames
from replayspec.conformance.audit.read.pairs import Pairs
from replayspec.conformance.audit.read.returns import Returns, read_returns
from replayspec.conformance.audit.read.table import width
from replayspec.conformance.audit.read.values import Search, Value
from replayspec.conformance.audit.record.tape import ACTION_VALUES

_FEWEST_ROWS = 16


@dataclass(frozen=True)
class Reading:
    """What each column is. Flags are read later, from all the rows of a run."""

    frames: Frames
    action: Value | None = None
    returns: Returns = Returns(None)  # noqa: RUF009 (it is frozen)
    repeats_action: bool = False
    """Whether the loop takes each action n times, and stores one row for them."""

    @property
    def values(self) -> set[str]:
        """The columns of the action and the reward."""
        return {value.column for value in (self.action, self.returns.reward) if value}


def spare_columns(frames: Frames, table: Columns) -> Columns:
    """The columns that may be an action, a reward or a flag, shaped (rows, width)."""
    spare = {
        name: column.reshape(len(column), -1)
        for name, column in table.items()
        if name not in frames.columns and not name.startswith("<")
    }
    columns, size = {}, frames.tape.action_size
    for name, column in spare.items():
        if width(column) in (1, size):
            columns[name] = column[:, :ACTION_VALUES]
        elif size == 1 and np.isin(column, (0, 1)).all() and (column.sum(1) <= 1).all():
            columns[name] = column.argmax(1)[:, None]
    return columns


def read_values(
    frames: Frames, pairs: Pairs, columns: Columns, paid: Array, is_original: Array
) -> Reading:
    """`paid` has the rewards of each pair's window, and `is_original` is false if relabelled."""
    tape, has_step = frames.tape, pairs.steps > 0
    usable = _preferring(pairs, has_step, pairs.obs_fits & pairs.next_fits)
    if not usable.any():
        return Reading(frames)
    may_arrive = not frames.next_obs
    action = Search(tape, "action", pairs[usable], columns).find(may_arrive)
    if action:
        columns = dict(columns)
        drawn = columns.pop(action.column)[pairs.row]
        if action.change and not action.flaw:
            truth = tape.action[pairs.path[:, 0 if action.arrives else 1]]
            usable = _preferring(pairs, usable, action.change.agrees(truth, drawn))
    usable = _preferring(pairs, usable & np.isfinite(paid).all(1), is_original)
    if not usable.any():
        return Reading(frames, action)
    search = Search(tape, "reward", pairs[usable], columns, paid[usable, :1])
    if frames.n_step == 1:
        return Reading(frames, action, Returns(search.find(may_arrive)))
    windows = search.pairs.path[:, 1:]
    taken = tape.action[windows]
    is_held = ((taken == taken[:, :1]).all(2) | (windows == 0)).all(1)
    repeats = bool(search.pairs.any(is_held).all() and (taken[:, 0] != taken[0, 0]).any())
    return Reading(frames, action, read_returns(search, paid[usable], columns, repeats), repeats)


def _preferring(pairs: Pairs, among: Array, wanted: Array) -> Array:
    """The wanted pairs, if they are enough to go by."""
    return among & wanted if len(np.unique(pairs.row[among & wanted])) >= _FEWEST_ROWS else among
