"""Making the case of a finding small."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from replayspec.conformance.kit.case import Case, Finding, Scope
from replayspec.conformance.kit.seeds import derive_seed
from replayspec.conformance.kit.subject import Subject

# How much reducing one failure may cost, in ordinary trials.
_BUDGET = {"quick": 150, "default": 600, "deep": 3000}
_FATAL_TRIALS = 8


def reduce(
    finding: Finding,
    subject: Subject,
    scope: Scope,
    attempt: Callable[[Case, int], list[Finding]],
    is_explained: Callable[[Finding], bool] = lambda finding: False,
) -> Finding:
    """The simplest case within the budget that shows the same symptom, also on fresh draws.

    It never slides into a harmless case, nor into one that `is_explained` by another fault.
    """
    budget = _BUDGET[scope.effort]
    fatal_price = budget // _FATAL_TRIALS

    def same_in(case: Case, seed: int, current: Finding) -> Finding | None:
        nonlocal budget
        found = attempt(case, seed)
        budget -= fatal_price if any(each.violation.is_fatal for each in found) else case.cost
        same = [each for each in found if each.violation.symptom == current.violation.symptom]
        usable = [each for each in same if each.outweighs(current) and not is_explained(each)]
        return min(usable, key=lambda each: each.rank, default=None)

    trail = [finding]
    # A fault may show on some draws only, so it takes two fruitless passes to give up.
    fruitless = passes = 0
    while fruitless < 2 and budget > 0:
        fruitless, passes = fruitless + 1, passes + 1
        seed, tried = derive_seed(finding.seed, passes), 0
        candidates = subject.simpler(trail[-1].case, scope)
        while budget > 0 and (candidate := next(candidates, None)) is not None:
            if found := same_in(candidate, seed, trail[-1]):
                trail.append(found)
                fruitless = 0
                candidates = islice(subject.simpler(found.case, scope), tried, None)
            else:
                tried += 1

    # Among so many tries, one may have failed by luck.
    while len(trail) > 1 and not any(
        same_in(trail[-1].case, derive_seed(finding.seed, "confirm", n), trail[-1])
        for n in range(3)
    ):
        del trail[(len(trail) + 1) // 2 :]
    return replace(trail[-1], case=trail[-1].case.tidied())
