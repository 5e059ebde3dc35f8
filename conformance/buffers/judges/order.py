"""What the order of a batch's rows gives away, unless the backend sorts them."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.batches import Outcome
from replayspec.conformance.buffers.judges.statistics import is_surprising
from replayspec.conformance.buffers.model.records import FedStep

# A batch that changes step this much more often than a sorted one never comes twice by luck.
_TELLING_CHANGES = 32


class Repeats:
    """Notices a generator that a write sends back to where it has been."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._patterns: set[tuple[int, ...]] = set()

    def judge(self, batch: Sequence[Outcome]) -> None:
        """Compare which rows hold the same step, since the steps themselves may be new."""
        ledger, steps = self._evidence.ledger, [outcome.step for outcome in batch]
        # Whether a loaded buffer goes on with the generator is for SAVE-exact-resume to say.
        if ledger.profile.draws != "independent" or "load" in ledger.events:
            return
        if _changes(steps) - len(set(steps)) < _TELLING_CHANGES:
            return
        pattern = tuple(map(steps.index, steps))
        if pattern in self._patterns:
            message = f"A batch of {len(steps)} repeats the draws of an earlier one."
            self._evidence.fail("SAMPLE-independent", None, message, "new draws", "the same")
        self._patterns.add(pattern)


def judge_env_independence(evidence: Evidence, batch: Sequence[Outcome]) -> None:
    """The k-th row of one env must not tell which row of another comes k-th."""
    ledger = evidence.ledger
    if ledger.profile.draws == "stratified":
        evidence.excuse("draws are stratified", "SAMPLE-independent-envs")
        return
    chances = ledger.chances()
    draws: dict[int, list[FedStep]] = {}
    for step, _ in batch:
        draws.setdefault(step.episode.env, []).append(step)
    for (one, first), (other, second) in combinations(sorted(draws.items())[:4], 2):
        ours, theirs = ([s for s in chances if s.episode.env == env] for env in (one, other))
        if _looks_sorted(first) or _looks_sorted(second):
            evidence.excuse("its batches are sorted", "SAMPLE-independent-envs")
            continue
        if not {*first, *second} <= chances.keys():
            continue
        place = {step: index for steps in (ours, theirs) for index, step in enumerate(steps)}
        # From the rows' own frequencies, so that wrong chances do not count here too.
        pairs = list(zip(first, second, strict=False))
        size = max(len(ours), len(theirs))
        left, right = (
            np.bincount([place[s] for s in side], minlength=size)
            for side in zip(*pairs, strict=True)
        )
        chance = float(left @ right) / len(pairs) ** 2
        same = sum(place[a] == place[b] for a, b in pairs)
        if is_surprising(same, len(pairs), chance):
            message = f"In one batch, envs {one} and {other} draw the same time offsets."
            allowed = f"about {chance * len(pairs):.0f} matches in {len(pairs)} pairs of rows"
            evidence.fail("SAMPLE-independent-envs", None, message, allowed, same)
        evidence.met("SAMPLE-independent-envs")


def _looks_sorted(steps: Sequence[FedStep]) -> bool:
    """A backend may sort its batch, and then the rows' order says nothing about the draws."""
    return _changes(steps) < 2 * len(set(steps))


def _changes(steps: Sequence[FedStep]) -> int:
    return sum(a is not b for a, b in pairwise(steps))
