"""One stream of batches: queued, read and judged in bulk, and summed up."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from replayspec.conformance.audit import faults
from replayspec.conformance.audit.findings import Findings, Witness
from replayspec.conformance.audit.flatten import Columns
from replayspec.conformance.audit.judges import telling
from replayspec.conformance.audit.judges.coverage import Coverage
from replayspec.conformance.audit.judges.diagnose import Suspect
from replayspec.conformance.audit.judges.flags import GOES_ON, Flags, endings
from replayspec.conformance.audit.judges.rows import UNRECOGNISED, Outcome, judge
from replayspec.conformance.audit.read.frames import Frames, read_frames
from replayspec.conformance.audit.read.packed import PACKED, unpacked
from replayspec.conformance.audit.read.reading import Reading
from replayspec.conformance.audit.read.table import rows_in, taken
from replayspec.conformance.audit.read.views import label
from replayspec.conformance.audit.record.fingerprints import fingerprint
from replayspec.conformance.audit.record.tape import TERMINATED, Tape

_FIRST_ROWS, _MOST_ROWS, _MOST_BYTES = 1024, 8192, 24 << 20
_FEWEST_STEPS = 200
"""With fewer on the tape, several readings would fit."""


class Source:
    """The batches of one buffer, or all those of one shape that `check` was given."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.reading: Reading | None = None
        self.sequences = ""
        self.rows = self.judged = self.lacks_reward = self.lacks_action = 0
        self.not_judged: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.flags = Flags()
        self.is_foreign = False
        """Whether the buffer is known to hold steps that are not on the tape."""
        self._findings = Findings()
        self._frames: Frames | None = None
        self._queue: list[Columns] = []
        self._rows = self._bytes = self._rounds = 0

    def add(self, table: Columns, steps: int) -> bool:
        """Queue a batch, and say whether it is time to judge. `steps` have been recorded."""
        self._queue.append(table)
        self.rows += rows_in(table)
        self._rows += rows_in(table)
        self._bytes += sum(column.nbytes for column in table.values())
        if self._rows >= _MOST_ROWS or self._bytes >= _MOST_BYTES:
            return True
        return self._rows >= _FIRST_ROWS << min(self._rounds, 4) and steps >= _FEWEST_STEPS

    def findings(self) -> Findings:
        """All that its rows have shown."""
        findings = self.flags.findings()
        findings.update(self._findings)
        return findings

    def judge(self, coverages: dict[Tape, Coverage]) -> None:
        """Judge what is queued, against these tapes."""
        queue, self._queue, self._rows, self._bytes = self._queue, [], 0, 0
        if not queue:
            return
        table = {name: np.concatenate([each[name] for each in queue]) for name in queue[0]}
        if PACKED in table:
            table = unpacked(table[PACKED], coverages)
        self._rounds += 1
        # Reading costs more than judging, so it is repeated ever more rarely, and before a charge.
        is_fresh = self._rounds.bit_count() == 1
        if is_fresh:
            self._read(coverages, table)
        outcome = self._outcome(table)
        if outcome and not is_fresh and outcome.findings.rows.keys() - self._findings.rows.keys():
            self._read(coverages, table)
            outcome = self._outcome(table)
        if outcome is None:
            self.not_judged[UNRECOGNISED] += rows_in(table)
        else:
            self._take_in(outcome, coverages[outcome.evidence.reading.frames.tape])

    def _read(self, tapes: Iterable[Tape], table: Columns) -> None:

        def recognised(frames: Frames) -> tuple[int, int]:
            view = frames.obs[0]
            known = frames.tape.index(view.leaf).count(view.keys(table)[:, -1]) > 0
            return int(known.sum()), frames.tape.steps

        readings = [frames for tape in tapes if (frames := read_frames(tape, table))]
        if readings:
            self._frames = max(readings, key=recognised) if readings[1:] else readings[0]

    def _outcome(self, table: Columns) -> Outcome | None:
        if (frames := self._frames) is None:
            return None
        is_foreign = self.is_foreign or frames.tape.written > frames.tape.capacity
        return judge(frames, table, is_foreign, bool(re.search("seq|traj", self.name.lower())))

    def _take_in(self, outcome: Outcome, coverage: Coverage) -> None:
        evidence = outcome.evidence
        reading, pairs = evidence.reading, evidence.pairs
        self.is_foreign |= outcome.is_foreign
        self.not_judged += outcome.not_judged
        reward = reading.returns.reward
        if not (reading.frames.next_obs or outcome.sequences):
            self._take_in_half_rows(outcome)
            return
        self.reading, self.sequences = reading, outcome.sequences
        self.judged += outcome.judged
        self.lacks_reward += outcome.judged * (not (reward and reward.change))
        self.lacks_action += outcome.judged * (not (reading.action and reading.action.change))
        self.notes += outcome.notes
        self._findings.update(outcome.findings)
        exact = outcome.explains & (
            pairs.next_fits | ~pairs.spread(outcome.explains & pairs.next_fits)
        )
        coverage.add(reading, pairs[exact], outcome.counts, bool(outcome.sequences))
        self._tally_flags(outcome)

    def _take_in_half_rows(self, outcome: Outcome) -> None:
        """Rows with one frame are not judged, unless a discrete `obs` never left the start."""
        reading, columns = outcome.evidence.reading, outcome.evidence.columns
        tape, view = reading.frames.tape, reading.frames.obs[0]
        nodes = tape.newest_nodes(10_000)
        starts = tape.keys[view.leaf][nodes[tape.t[nodes] == 0]]
        pairs = outcome.evidence.pairs
        is_next = (reading.action and reading.action.arrives) or not pairs.any(
            pairs.steps > 0
        ).all()
        for name, column in columns.items() if view.leaf.size == 1 and is_next else ():
            if column.dtype != bool and np.isin(fingerprint(column), starts).all():
                actual = f"{label(name)} is always an episode's first frame"
                witness = Witness("", "the frame that each step started from", actual)
                self._findings.add(faults.STALE_OBS, outcome.judged, witness)
                self.judged += outcome.judged
                return
        self.not_judged["they hold only one frame that an env gave"] += outcome.judged

    def _tally_flags(self, outcome: Outcome) -> None:
        evidence = outcome.evidence
        reading, tape = evidence.reading, evidence.reading.frames.tape
        values = [value for value in (reading.action, reading.returns.reward) if value]
        has_step = (evidence.pairs.steps > 0) | (not reading.frames.next_obs)
        which = np.flatnonzero(outcome.explains & has_step)
        which = which[outcome.counts[evidence.pairs.row[which]] > 0]
        if not len(which):
            return
        pairs = evidence.pairs[which]
        sets = endings(tape, pairs.end)
        if any(value.arrives for value in values) or not pairs.steps.all():
            sets |= endings(tape, pairs.node)
        # A new goal may be reached where the old one was not, and the other way round.
        sets |= np.where(evidence.goals.is_original[which], 0, TERMINATED | GOES_ON)
        firsts = pairs.firsts
        rows = pairs.row[firsts]
        columns = taken(evidence.columns, rows)
        if outcome.has_none.any():
            columns[f"{reading.frames.next_obs[0].column} is None"] = outcome.has_none[rows, None]

        def tell(row: int) -> Witness:
            """With the targets of a row that bootstraps and of one that does not."""
            own = which[firsts[row] :][: np.count_nonzero(pairs.row == rows[row])]
            suspect = Suspect(evidence, own[np.argmin(endings(tape, evidence.pairs.end[own]))])
            reward = suspect.truth.reward
            ahead = telling.target(reward, None, telling.place(tape, suspect.end))
            step = telling.place(tape, suspect.node, "step").capitalize()
            return Witness(step, "", "", ahead, telling.target(reward, 0, ""))

        self.flags.add(
            columns,
            reading.values,
            np.bitwise_or.reduceat(sets, firsts),
            outcome.counts[rows],
            tell,
        )
