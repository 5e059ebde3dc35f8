"""A violation together with the case that shows it, and how such a case is made small."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from replayspec.conformance.kit.guard import FATAL
from replayspec.conformance.kit.subject import Case, Scope, Verdict, Violation

# How much reducing one failure may cost, in ordinary trials.
_BUDGET = {"quick": 150, "default": 600, "deep": 3000}
_FATAL_TRIALS = 8
_REPLAYS = 5


@dataclass(frozen=True)
class Finding:
    """A failure that can be replayed."""

    subject: str
    case: Case
    seed: int
    violation: Violation

    @property
    def fatal(self) -> bool:
        """Whether the backend hung or crashed."""
        return self.violation.cause in FATAL

    @property
    def rank(self) -> tuple[int, int, int]:
        """Sorts the plainest finding first."""
        return len(self.violation.needs), self.case.cost, self.case.size

    def explains(self, other: "Finding") -> bool:
        """Whether `other` shows the same symptom, with everything that this one needs."""
        ours, theirs = self.violation, other.violation
        same = (self.subject, ours.cause) == (other.subject, theirs.cause)
        return same and ours.needs <= theirs.needs


def derive_seed(*parts: object) -> int:
    """A 32-bit seed that depends on `parts` alone."""
    return zlib.crc32(repr(parts).encode())


def replay_seeds(seed: int) -> list[int]:
    """A finding's seed, and further ones for a backend that needs several tries to draw alike."""
    return [seed, *(derive_seed(seed, attempt) for attempt in range(1, _REPLAYS))]


def findings_in(verdict: Verdict, subject: str, case: Case, seed: int) -> list[Finding]:
    """Each violation, with the part of the case that led up to it."""
    return [Finding(subject, case.until(v.position), seed, v) for v in verdict.violations]


def reduce(finding: Finding, scope: Scope, trial: Callable[[Case, int], Verdict]) -> Finding:
    """The simplest case within the budget that shows the same symptom, also on fresh draws."""
    budget = _BUDGET[scope.effort]
    fatal_price = budget // _FATAL_TRIALS

    def attempt(case: Case, seed: int) -> Finding | None:
        nonlocal budget
        found = findings_in(trial(case, seed), finding.subject, case, seed)
        budget -= fatal_price if any(each.fatal for each in found) else case.cost
        return next((f for f in found if f.violation.cause == finding.violation.cause), None)

    trail = [finding]
    # A fault may show on some draws only, so it takes two fruitless passes to give up.
    fruitless = passes = 0
    while fruitless < 2 and budget > 0:
        fruitless, passes = fruitless + 1, passes + 1
        seed, tried = derive_seed(finding.seed, passes), 0
        candidates = trail[-1].case.simpler(scope)
        while budget > 0 and (candidate := next(candidates, None)) is not None:
            if found := attempt(candidate, seed):
                trail.append(found)
                fruitless = 0
                candidates = islice(found.case.simpler(scope), tried, None)
            else:
                tried += 1

    # Among so many tries, one may have failed by luck.
    while len(trail) > 1 and not any(
        attempt(trail[-1].case, derive_seed(finding.seed, "confirm", n)) for n in range(3)
    ):
        del trail[(len(trail) + 1) // 2 :]
    return replace(trail[-1], case=trail[-1].case.tidied())
