"""Which column holds the action, and which a one-step reward.

A column that disagrees with the env is only blamed on evidence that it is the value, and is wrong.
One that the script may have computed, such as a shaped reward, is left unjudged.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.changes import Change, changes, close, is_cut, is_function
from replayspec.conformance.audit.read.names import suggests
from replayspec.conformance.audit.read.pairs import Pairs
from replayspec.conformance.audit.record.fingerprints import fingerprint
from replayspec.conformance.audit.record.tape import ENDED, START, TERMINATED, TRUNCATED, Tape

_RECALLED = 100_000


@dataclass(frozen=True)
class Value:
    """How one column is read."""

    column: str
    change: Change | None
    """`None` if it holds the value in a form that cannot be judged."""
    flaw: Literal["", "misplaced", "cut", "summed", "differs"] = ""
    """What is wrong with the column as a whole. With none, a row needs evidence of its own."""
    arrives: bool = False
    """Whether it belongs to the step that led to the row's frame, as some sequences have it."""


class Search:
    """Looks among `columns` for one of the values that the tape has recorded."""

    def __init__(
        self, tape: Tape, role: str, pairs: Pairs, columns: Columns, truth: Array | None = None
    ) -> None:
        """`columns` are shaped (rows, width). `truth` is by pair, if not the tape's own."""
        self.tape, self.role, self.pairs = tape, role, pairs
        self.recorded = tape.action if role == "action" else tape.reward[:, None]
        self.truth = self.recorded[pairs.path[:, 1]] if truth is None else truth
        self.firsts = pairs.firsts
        fitting = [
            name
            for name, column in columns.items()
            if column.shape[1] == self.truth.shape[1] and not suggests(name, "bookkeeping")
        ]
        fitting.sort(key=lambda name: (not suggests(name, role), columns[name].dtype == bool))
        self.drawn = {name: columns[name][pairs.row].astype(np.float64) for name in fitting}
        self.flags = {name for name in fitting if self._is_flag(name)}

    def find(self, may_arrive: bool = False) -> Value | None:
        """The likeliest column, and how it relates to the truth."""
        if found := self._fitted(self.truth, 0.98):
            return Value(*found)
        for flaw, truth in self._neighbours():
            if (truth == truth[0]).all() or not (found := self._fitted(truth, 0.97)):
                continue
            name, change = found
            if self.score(change.agrees(self.truth, self.drawn[name]), self.truth) < 0.9:
                if may_arrive and flaw == "earlier":
                    return Value(name, change, arrives=True)
                return Value(name, change, "summed" if flaw == "summed" else "misplaced")
        return self._cut() or self._curved() or self._recognised() or self._claimed()

    def score(self, agrees: Array, truth: Array) -> float:
        """The share of rows that agree. Where one value is usual, the rest count for half."""
        rows = np.logical_or.reduceat(agrees, self.firsts)
        values = truth[self.firsts]
        usual = (values == np.median(values, axis=0)).all(1)
        if usual.mean() <= 0.5 or usual.all():
            return float(rows.mean())
        return float(rows[usual].mean() + rows[~usual].mean()) / 2

    def _fitted(self, truth: Array, least: float) -> tuple[str, Change] | None:
        best, found = least, None
        for plainest in (True, False):
            for name, drawn in self.drawn.items():
                if name in self.flags and not plainest:
                    continue
                tried = changes(truth[self.firsts], drawn[self.firsts], self.role == "action")
                for change in [Change()] if plainest else tried:
                    score = self.score(change.agrees(truth, drawn), truth)
                    if score > best and (score == 1 or name not in self.flags):
                        best, found = score, (name, change)
                    if best == 1:
                        return found
        return found

    def _neighbours(self) -> Iterator[tuple[str, Array]]:
        tape, step = self.tape, self.pairs.path[:, 1]
        yield "earlier", self.recorded[self.pairs.node]
        is_start, after = tape.marks[self.pairs.node] & START > 0, tape.after[step]
        yield (
            "earlier",
            self.recorded[np.where(is_start, tape.before[self.pairs.node], self.pairs.node)],
        )
        yield "later", self.recorded[np.where(tape.marks[after] & START, tape.after[after], after)]
        owners = tape.owner[tape.lane[step]]
        own, count = tape.lane[step] - owners, np.bincount(tape.owner)[owners]
        # One call of a vector env writes its envs' nodes side by side.
        for env in (0, (own + 1) % count, (own - 1) % count, count - 1 - own) if own.any() else ():
            yield "another env's", self.recorded[np.clip(step - own + env, 0, tape.capacity)]
        if self.role == "reward":
            so_far = tape.behind(step[self.firsts], min(int(tape.t[step].max()), 1000))
            counts = np.diff(self.firsts, append=len(step))
            yield "summed", np.repeat(tape.reward[so_far].sum(1, np.float64), counts)[:, None]

    def _cut(self) -> Value | None:
        """A column of zeros or flags may be just that, unless there is one too many."""
        truth = self.truth[self.firsts]
        cut = [name for name, drawn in self.drawn.items() if is_cut(truth, drawn[self.firsts])]
        plain = [n for n, drawn in self.drawn.items() if n in self.flags or not drawn.any()]
        paid = self.tape.reward[self.pairs.path[:, 1], None]
        others = [drawn for name, drawn in self.drawn.items() if name not in plain]
        is_spare = len(plain) > 1 and all(close(paid, drawn).mean() > 0.9 for drawn in others)
        cut = [name for name in cut if name not in plain or suggests(name, self.role) or is_spare]
        return Value(cut[0], Change(), "cut") if cut else None

    def _curved(self) -> Value | None:
        """On the rows whose true value is beyond doubt, each step once."""
        same = self.truth == np.repeat(
            self.truth[self.firsts], np.diff(self.firsts, append=len(self.truth)), axis=0
        )
        sure = self.firsts[np.logical_and.reduceat(same.all(1), self.firsts)]
        sure = sure[np.unique(self.pairs.node[sure], return_index=True)[1]]
        for name, drawn in self.drawn.items():
            both = drawn[sure], self.truth[sure]
            both = both if self.role == "action" else both[::-1]
            is_changed = not np.array_equal(*both) and name not in self.flags
            if len(sure) > 8 and is_changed and is_function(*both):
                return Value(name, None)
        return None

    def _recognised(self) -> Value | None:
        """A column that mostly agrees, or whose values are those of other steps."""
        best, found, truth = 0.0, None, self.truth[self.firsts]
        for name, drawn in self.drawn.items():
            values, is_named = drawn[self.firsts], suggests(name, self.role)
            if not is_named and (name in self.flags or (values == values[0]).all()):
                continue
            is_alike = abs(values.mean() - truth.mean()) <= truth.std() / 2
            is_alike &= 0.5 * truth.std() <= values.std() <= 2 * truth.std()
            is_known = (is_named or is_alike) and was_recorded(self.tape, self.role, values).mean()
            # Normalising a batch as it is drawn gives all its rows the newest step's value.
            kinds = len(np.unique(truth))
            agrees = Change().agrees(self.truth, drawn)
            is_known *= kinds <= 10 or len(np.unique(values)) > 0.7 * kinds or agrees.mean() > 0.15
            is_mostly = self.pairs.any(agrees).mean() > 0.75 and len(np.unique(values)) > 1
            score = self.score(agrees, self.truth) + is_named + 1e-6
            if (is_known > 0.9 or is_mostly) and score > best:
                best, found = score, Value(name, Change())
        return found

    def _claimed(self) -> Value | None:
        """An action that is named so, or that is near the env's without settling it."""
        truth = self.truth[self.firsts]
        for name, drawn in self.drawn.items() if self.role == "action" else ():
            is_near = np.corrcoef(truth[:, 0], drawn[self.firsts, 0])[0, 1] > 0.7
            if name not in self.flags and (is_near or suggests(name, "action")):
                return Value(name, Change(), "differs")
        return None

    def _is_flag(self, name: str) -> bool:
        """Whether a column says just where episodes end."""
        drawn, marks = self.drawn[name], self.tape.marks[self.pairs.end]
        if drawn.shape[1] > 1 or len(np.unique(drawn)) != 2 or drawn.min() or drawn.max() > 1:
            return False
        return any(
            self.pairs.any((marks & flag > 0) == is_set).all()
            for flag in (TERMINATED, ENDED, TRUNCATED)
            for is_set in (drawn[:, 0] > 0, drawn[:, 0] == 0)
        )


def was_recorded(tape: Tape, role: str, values: Array) -> Array:
    """Whether each value is the action or the reward of some recent step."""
    nodes = tape.newest_nodes(_RECALLED)
    nodes = nodes[tape.marks[nodes] & START == 0]
    recorded = tape.action[nodes] if role == "action" else tape.reward[nodes, None]
    return np.isin(fingerprint(values), fingerprint(recorded))
