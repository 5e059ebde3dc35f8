"""Whether the learner can tell a termination from a time limit and from an ordinary step.

Ends are rare, so this is settled on all of a source's rows. Each column that may be a flag is
tallied against the endings that a row's steps had, and the verdict is read off the tally.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from replayspec.conformance.audit import faults
from replayspec.conformance.audit.findings import Findings, Witness
from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.frames import LONGEST_WINDOW
from replayspec.conformance.audit.read.names import suggests
from replayspec.conformance.audit.read.views import label
from replayspec.conformance.audit.record.tape import (
    ENDED,
    LIFE_LOST,
    START,
    TERMINATED,
    TRUNCATED,
    Tape,
)

GOES_ON = 4
ANY_ENDING = TERMINATED | TRUNCATED | GOES_ON
"""A set of endings has a bit for each. A row may have several, because frames repeat."""
_SETS = np.arange(ANY_ENDING + 1)


def endings(tape: Tape, nodes: Array) -> Array:
    """How a flag may describe the step that led to each node."""
    marks, after = tape.marks[nodes], tape.after[nodes]
    # If the script itself always resets after so many steps, that is its time limit. At any other
    # time it may have its own idea of success or failure, as it may when a life is lost.
    length, times = max(tape.cut_lengths.items(), default=(0, 0))
    is_limit = (tape.t[nodes] == length) & (times > max(1, tape.cut_lengths.total() / 2))
    cut = np.where(is_limit, TRUNCATED | GOES_ON, ANY_ENDING)
    unflagged = np.select([after == 0, tape.marks[after] & START > 0], [ANY_ENDING, cut], GOES_ON)
    found = np.where(marks & ENDED, marks & ENDED, unflagged)
    return np.where(marks & LIFE_LOST, found | TERMINATED, found)


@dataclass
class _Column:
    name: str
    counts: Array = field(default_factory=lambda: np.zeros((len(_SETS), 2), np.int64))
    """Rows by their set of endings, and by whether the value is other than 0."""
    rows: dict[tuple[int, int], Witness] = field(default_factory=dict)
    discounts: set[float] = field(default_factory=set)
    """A few of its values between 0 and 1."""

    @property
    def is_discount(self) -> bool:
        return bool(self.discounts)

    @property
    def raised(self) -> int:
        """Which of 0 and non-zero says that the episode ends."""
        usual = self.counts[GOES_ON:].sum(0)
        return int(usual[0] >= usual[1] and not self.is_discount)

    @property
    def is_ever_raised(self) -> bool:
        return bool(self.counts[:, self.raised].any())

    def misses(self, meaning: int) -> int:
        """How many rows contradict that it is raised for just these endings."""
        wrongly = self.counts[_SETS & meaning == 0, self.raised].sum()
        return int(wrongly + self.counts[_SETS & ~meaning == 0, 1 - self.raised].sum())

    def is_named(self, *roles: str) -> bool:
        return any(suggests(self.name, role) for role in roles)

    @property
    def meaning(self) -> str:
        word = "done" if self.misses(ENDED) < self.misses(TERMINATED) else "terminated"
        if self.is_discount:
            return "discount"
        return word if self.raised else f"1 - {word}"


class Flags:
    """The tally of one source."""

    def __init__(self) -> None:
        self._columns: dict[str, _Column] = {}
        self._not_flags: set[str] = set()
        self._taken: set[str] = set()
        self.ends = 0
        """How many of the rows ended an episode."""

    def add(
        self,
        columns: Columns,
        taken: set[str],
        sets: Array,
        counts: Array,
        tell: Callable[[int], Witness],
    ) -> None:
        """Tally rows, each with its endings and its count. `taken` columns have another role."""
        self._taken = taken
        self.ends += int(counts[(sets & GOES_ON == 0) | (sets == TRUNCATED | GOES_ON)].sum())
        for name, values in columns.items():
            kinds = np.unique(values[values != 0])

            is_few = len(kinds) <= LONGEST_WINDOW or suggests(name, "discount")
            fits = values.shape[1] == 1 and is_few and ((kinds > 0.1) & (kinds <= 1)).all()
            if not fits or suggests(name, "bookkeeping"):
                self._not_flags.add(name)
            if name in self._not_flags:
                continue
            column = self._columns.setdefault(name, _Column(name))
            column.discounts.update(
                kinds[kinds < 1][:2].tolist() if len(column.discounts) < 2 else ()
            )
            cells = 2 * sets + (values[:, 0] != 0)
            column.counts += np.bincount(cells, counts, 2 * len(_SETS)).reshape(-1, 2).astype(int)
            for cell, row in zip(*np.unique(cells, return_index=True), strict=True):
                if (key := divmod(int(cell), 2)) not in column.rows:
                    actual = f"{label(name)} is {float(values[row, 0]):.5g}"
                    column.rows[key] = tell(row)._replace(actual=actual)

    def reading(self) -> dict[str, str]:
        """The column that the verdict rests on, by its meaning."""
        column, _ = self._verdict()
        return {column.meaning: label(column.name)} if column else {}

    def findings(self) -> Findings:
        """What is wrong with that column."""
        findings, (column, is_right) = Findings(), self._verdict()
        if column is None or is_right:
            return findings
        is_other = not column.misses(TRUNCATED) and column.is_ever_raised and column.misses(ENDED)
        for (ends, value), witness in sorted(column.rows.items()):
            rows, reward = int(column.counts[ends, value]), witness.drawn_target
            if value == column.raised and not ends & TERMINATED:
                fault = faults.TIME_LIMIT if ends & TRUNCATED else faults.FALSE_TERMINATION
                allowed = "truncated, and not terminated" if ends & TRUNCATED else "not terminated"
                findings.add(
                    faults.WRONG_FLAG if is_other else fault,
                    rows,
                    witness._replace(allowed=allowed),
                )
            elif value != column.raised and ends == TERMINATED:
                told = Witness(
                    witness.row, "terminated", witness.actual, reward, witness.true_target
                )
                findings.add(faults.WRONG_FLAG if is_other else faults.LOST_TERMINATION, rows, told)
        return findings

    def _verdict(self) -> tuple[_Column | None, bool]:
        """The column that tells the learner when to bootstrap, and whether it can."""
        unfit = self._not_flags | self._taken
        columns = [c for name, c in self._columns.items() if name not in unfit]
        columns = [c for c in columns if c.misses(ENDED) < c.counts.sum() / 3 or _is_claimed(c)]
        columns.sort(
            key=lambda c: (
                not c.is_ever_raised,
                not _is_claimed(c),
                "termin" not in c.name,
                c.is_discount,
            )
        )
        for column in columns:  # A learner uses these as they are, whatever else it is given.
            is_direct = column.is_discount or column.name.endswith("terminated")
            if is_direct and column.is_ever_raised and column.misses(ENDED) < column.misses(0):
                return column, not column.misses(TERMINATED)
        timeouts = [c for c in columns if c.is_ever_raised and not c.misses(TRUNCATED)]
        columns = [c for c in columns if _is_claimed(c) or not c.is_named("boundary")]
        dones = [c for c in columns if c.misses(TERMINATED) and not c.misses(ENDED)]
        for column in columns:
            # In an env that never terminates, any constant would pass for `terminated`.
            is_flag = column.is_ever_raised or _is_claimed(column) or not dones
            is_flag = is_flag or (len(column.discounts) == 1 and not _is_claimed(dones[0]))
            if not column.misses(TERMINATED) and (is_flag or column.raised == dones[0].raised):
                return column, True
        if dones:
            return dones[0], any(other is not dones[0] for other in timeouts)
        ranked = sorted(columns, key=lambda c: (not _is_claimed(c), c.misses(ENDED)))
        return (ranked[0], False) if ranked else (None, True)


def _is_claimed(column: _Column) -> bool:
    return column.is_named("termination", "continuation")
