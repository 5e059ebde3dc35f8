"""Do rows come as often as they should, and independently of each other?"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.batches import Outcome
from replayspec.conformance.buffers.judges.coverage import relabelled_share
from replayspec.conformance.buffers.judges.statistics import is_surprising, tails
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.spec.tree import Array

# A larger buffer is tested in this many blocks of steps.
_MAX_CELLS = 16


@dataclass
class _Cell:
    """A set of outcomes, with its chance and which rows fell in it."""

    name: str
    step: FedStep | None
    chance: float
    hits: Array


class Frequencies:
    """Judges batches of one size that were drawn with no write between them."""

    def __init__(self, evidence: Evidence, batches: Sequence[Sequence[Outcome]]) -> None:
        self._evidence, self._ledger = evidence, evidence.ledger
        self._chances = self._ledger.chances()
        self._steps = list(self._chances)
        place = {step: index for index, step in enumerate(self._steps)}
        self._places = np.array([[place.get(o.step, -1) for o in batch] for batch in batches])
        self._goals = np.array([[o.goal or 0 for o in batch] for batch in batches])

    def judge(self, symptom: str) -> None:
        """`symptom` names the rule about how often each step is drawn."""
        cells = list(self._step_cells())
        fair = self._judge_shares(symptom, cells)
        uneven = max(self._chances.values()) > 1.1 * min(self._chances.values())
        self._evidence.met(
            symptom, len(self._steps) > 2 and (uneven or not self._ledger.config.priority)
        )
        if self._ledger.profile.draws == "stratified":
            self._judge_strata(cells[: len(self._steps)])
        else:
            fair = self._judge_independence("SAMPLE-independent", cells, fair) and fair
            if fair and self._places.shape[1] == 2:
                self._judge_pairs()
        share = relabelled_share(self._ledger, self._places.shape[1])
        if fair and share is not None and self._goals.min() >= 0:
            if len(self._steps) <= _MAX_CELLS:
                self._judge_hindsight(share)
            elif self._ledger.profile.relabelling != "stored":
                self._judge_far_goals()

    def _step_cells(self) -> Iterator[_Cell]:
        """Each step or block of steps, and then each env and episode."""
        count = len(self._steps)
        groupings: list[Callable[[int, FedStep], Hashable]] = [
            lambda index, step: index * min(count, _MAX_CELLS) // count,
            lambda index, step: step.episode.env if count <= _MAX_CELLS else 0,
            lambda index, step: step.episode if count <= _MAX_CELLS else 0,
        ]
        seen = {tuple(range(count))}
        for grouping in groupings:
            groups: dict[Hashable, list[int]] = {}
            for index, step in enumerate(self._steps):
                groups.setdefault(grouping(index, step), []).append(index)
            for places in (group for group in groups.values() if tuple(group) not in seen):
                seen.add(tuple(places))
                first, last = self._steps[places[0]], self._steps[places[-1]]
                yield _Cell(
                    f"step {first}" if first is last else f"a step from {first} to {last}",
                    first,
                    sum(self._chances[self._steps[place]] for place in places),
                    np.isin(self._places, places),
                )

    def _judge_shares(self, symptom: str, cells: list[_Cell], among: Array | None = None) -> bool:
        trials = self._places.size if among is None else int(among.sum())
        wrong = [cell for cell in cells if is_surprising(int(cell.hits.sum()), trials, cell.chance)]
        if wrong:
            cell = max(wrong, key=lambda cell: abs(cell.hits.sum() / trials - cell.chance))
            self._evidence.fail(
                symptom,
                cell.step,
                f"In batches of {self._places.shape[1]}, {cell.name} comes at the wrong rate.",
                f"a chance of {cell.chance:.4f}",
                f"{cell.hits.sum() / trials:.4f} ({cell.hits.sum()} of {trials})",
            )
        return not wrong

    def _judge_independence(self, symptom: str, cells: list[_Cell], fair: bool = True) -> bool:
        batches, n = self._places.shape
        for cell in cells:
            counts = cell.hits.sum(axis=1)
            # If the chances are off, that has been judged, and must not count twice.
            for span, chance in tails(n, cell.chance if fair else float(cell.hits.mean())):
                seen = int(((counts >= span.start) & (counts < span.stop)).sum())
                if is_surprising(seen, batches, chance):
                    self._evidence.fail(
                        symptom,
                        cell.step,
                        f"Too {'many' if seen > batches * chance else 'few'} batches of {n} hold "
                        f"{cell.name} at {'least' if span.start else 'most'} "
                        f"{span.start or span.stop - 1} times.",
                        f"about {batches * chance:.0f} such batches in {batches}",
                        seen,
                    )
                    return False
        self._evidence.met(symptom, cells)
        return True

    def _judge_pairs(self) -> None:
        """In a roomy buffer no one step repeats often enough to be missed, but all together do."""
        batches, seen = len(self._places), int((self._places[:, 0] == self._places[:, 1]).sum())
        chance = sum(each**2 for each in self._chances.values())
        if is_surprising(seen, batches, chance):
            message = "Batches of 2 hold one step twice at the wrong rate."
            allowed = f"about {batches * chance:.0f} such batches in {batches}"
            self._evidence.fail("SAMPLE-independent", None, message, allowed, seen)

    def _judge_strata(self, cells: list[_Cell]) -> None:
        n = self._places.shape[1]
        for cell in cells if len(self._steps) <= _MAX_CELLS else ():
            # Whatever its chance, a step's stretch of the total only partly covers two strata.
            counts = cell.hits.sum(axis=1)
            if counts.max() - counts.min() > 2:
                message = f"Batches of {n} are not stratified as declared: see {cell.name}."
                allowed = "counts that differ by at most 2"
                actual = f"{counts.min()} to {counts.max()} rows"
                self._evidence.fail("SAMPLE-independent", cell.step, message, allowed, actual)
            self._evidence.met("SAMPLE-independent")

    def _judge_far_goals(self) -> None:
        """With too many goals to count each: how often is it in the last quarter of its range?"""
        relabelled = self._goals > 0
        ranges = [self._ledger.goal_times(self._steps[place]) for place in self._places[relabelled]]
        sizes, lasts = np.array([(len(times), times[-1]) for times in ranges]).reshape(-1, 2).T
        far = self._goals[relabelled] > lasts - sizes // 4
        if far.size:
            # The bound holds for the mean of unequal chances too.
            cell = _Cell("a goal from the last quarter", None, (sizes // 4 / sizes).mean(), far)
            self._judge_shares("HER-goal-choice", [cell], relabelled)

    def _judge_hindsight(self, share: float) -> None:
        evidence, ledger = self._evidence, self._ledger
        relabelled = self._goals > 0
        overall = _Cell("a new goal", None, share, relabelled)
        fair, joint = self._judge_shares("HER-share", [overall]), []
        for place, step in enumerate(self._steps):
            drawn = self._places == place
            own = _Cell(f"a new goal for step {step}", step, share, drawn & relabelled)
            fair = self._judge_shares("HER-share", [own], drawn) and fair
            if ledger.profile.relabelling == "stored":
                continue
            times = ledger.goal_times(step)
            goals = [
                _Cell(
                    f"the goal of frame {step.episode.name}{t} for step {step}",
                    step,
                    1 / len(times),
                    drawn & (self._goals == t),
                )
                for t in times[:_MAX_CELLS]
            ]
            fair = self._judge_shares("HER-goal-choice", goals, own.hits) and fair
            evidence.met(
                "HER-goal-choice", share and (len(times) > 2 or step.steps_left > len(times))
            )
            chance = self._chances[step] * share
            joint += [_Cell(g.name, step, g.chance * chance, g.hits) for g in goals[:2]]
        evidence.met("HER-share", share)
        if ledger.profile.relabelling == "row" and share:
            cells = [overall, *(joint if ledger.profile.draws == "independent" else [])]
            self._judge_independence("HER-independent", cells, fair)
