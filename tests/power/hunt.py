"""Running the suite on many backends cheaply.

Both functions use the cases and seeds that `check` would. Backends with one profile get the same
cases, so those are generated once.
"""

from dataclasses import dataclass, field
from itertools import islice

from replayspec.conformance.api import rules_to_check
from replayspec.conformance.buffers.blame import blame
from replayspec.conformance.buffers.plan import campaigns
from replayspec.conformance.buffers.theme import Theme
from replayspec.conformance.engine.run import Engine
from replayspec.conformance.engine.shrink import Finding, derive_seed, findings_in, reduce
from replayspec.conformance.engine.statuses import Summary
from replayspec.conformance.kit.subject import Scope
from replayspec.conformance.subjects import subject_of
from replayspec.conformance.workers.pool import Runner
from replayspec.spec.profile import OPTIONS, Profile
from replayspec.spec.rules.registry import RULES

BUFFER = subject_of(RULES["STORE-completes"])
_THEMED = {*OPTIONS, "cut", "clear", "sequences", "update", "save"}
_CASES = {}


def forget_cases():
    _CASES.clear()


class _CachingRunner(Runner):
    def request(self, method, *arguments):
        if method != "generate":
            return super().request(method, *arguments)
        subject, scope, index, seed = arguments
        key = subject, scope.profile.model_dump_json(), scope.effort, index, seed
        if key not in _CASES:
            _CASES[key] = super().request(method, *arguments)
        return _CASES[key]


def results(factory, seed, effort="default"):
    """The results of a whole run, as `check` reports them."""
    runner, rules = _CachingRunner(factory), rules_to_check((), effort)
    scope = Scope(runner.request("profile"), effort)
    learned = Engine(runner, scope, rules, seed, (), lambda *progress: None).run()
    summary = Summary(factory.__name__, scope, rules, (), learned)
    return [summary.result(rule) for rule in rules]


@dataclass
class Hunt:
    """`caught` is the finding that blames the fault's rule, if there was one."""

    caught: Finding | None = None
    others: list[Finding] = field(default_factory=list)
    trials: int = 0


def hunt(fault, factory, seed, *, shrink=True, most=None):
    """Try the run's likeliest campaigns first, and stop once the fault's rule is blamed.

    Without `shrink`, a failure is reduced only if that could move its blame, and a costly one,
    such as a measurement, counts as it stands.
    """
    runner = _CachingRunner(factory)
    scope = Scope(runner.request("profile"), fault.effort)
    found = Hunt()

    def trial(case, seed):
        return runner.trial(BUFFER, case, seed, scope.profile.call_seconds)

    for case, case_seed in islice(trials_of(runner, scope, seed, fault), most):
        found.trials += 1
        for suspect in findings_in(trial(case, case_seed), BUFFER, case, case_seed):
            violation = suspect.violation
            # Reducing may drop any of the events, and with them their claim to the blame.
            claims = [fault.rule in rules for rules in _possible_blames(violation)]
            if not any(claims) and not violation.stopped:
                continue
            # A run drops a suspect that a plainer finding explains, so it must not count here.
            if any(other.explains(suspect) for other in found.others):
                continue
            stands = not shrink and (all(claims) or (any(claims) and case.cost > 1))
            reduced = suspect if stands else reduce(suspect, scope, trial)
            if stands or fault.rule in reduced.violation.rules:
                found.caught = reduced
                return found
            found.others.append(reduced)
    return found


def _possible_blames(violation):
    events = violation.needs - set(OPTIONS)
    alone = [blame(violation.cause, frozenset([event])) for event in events]
    return [violation.rules, (violation.cause,), *alone]


def trials_of(runner, scope, seed, fault):
    """Each case of a run with its seed."""
    plan = sorted(enumerate(campaigns(scope)), key=lambda pair: _distance(pair[1], fault))
    for index, campaign in plan:
        campaign_seed = derive_seed(seed, BUFFER, campaign.name)
        cases = runner.request("generate", BUFFER, scope, index, campaign_seed)
        yield from ((case, derive_seed(campaign_seed, n)) for n, case in enumerate(cases))


_BY_CHANCE = ["uniform", "independent", "envs", "proportional", "start", "share", "choice", "drift"]
# For a part of a fault's rule or name: a word in the names of the campaigns that aim at it.
_WORDS = {
    "STORE-copies-input": "reused arguments",
    "SAMPLE-copies-output": "overwritten results",
    "SAMPLE-seeded": "seed",
    "SAMPLE-own-generator": "seed",
    "PRIORITY-duplicates": "duplicate",
    "PRIORITY-late-update": "late",
    "HER-termination": "termination",
    "PRIORITY-no-drift": "churn",
    "STORE-at-scale": "adds in episodes",
    "TimeIn16Bits": "70000 adds",
    "IdsIn16Bits": "80000 adds",
    "IndicesIn16Bits": "80000 adds",
    "LargeTree": "3500 adds",
    "EnvsIn8Bits": "4 adds",
    "EpsilonZero": "epsilon",
    "Probability": "probability",
    "LeavesSomeRows": "probability",
    "ZeroReward": "zeros",
    "Blank": "zeros",
    "OneRowIgnores": "edges",
    "WholeBuffer": "edges",
    "Fifty": "far",
    "OldFile": "twice",
    "MemoryOrder": "rearranged",
    "ByPosition": "rearranged",
    "Roomy": "edges",
    "ReseedsFromTheCursor": "watched",
    "ClearReseeds": "watched",
    "ByPrefix": "varied",
    "GoalsDtype": "varied",
    "Unstable": "duplicate",
    "OneBit": "laps",
    "Capped": "huge",
    "TheIdsThatItGave": "twice",
    "ZeroPriority": "epsilon",
    "FrameChanges": "zeros",
}


def _distance(campaign, fault):
    """Sorts campaigns by how likely they are to show the fault. It affects only the time taken."""
    theme = next((each for each in campaign.strategy.args if isinstance(each, Theme)), Theme(""))
    wanted = _THEMED & Profile(features=fault.features).features
    words = [word for part, word in _WORDS.items() if part in f"{fault.rule} {fault.name}"]
    return (
        any(word not in campaign.name for word in words),
        len(wanted - theme.features),
        int(campaign.name.split()[0]) if "adds in episodes" in campaign.name else 0,
        bool(theme.measure) != (fault.rule.rpartition("-")[2] in _BY_CHANCE),
        len(theme.features - wanted),
        campaign.wave,
        campaign.count,
    )
