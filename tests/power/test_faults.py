"""The suite catches every faulty buffer, by the rule meant for it."""

import pytest

from replayspec import check
from replayspec.conformance.kit.case import Scope
from replayspec.conformance.workers.pool import Runner
from replayspec.spec.rules.registry import RULES
from tests.faulty.catalogue import FAULTS
from tests.power.hunt import BUFFER, hunt, trials_of

# The other faults of size take too long, and are left to `nox -s power -- --deep`.
QUICK_TO_SHOW = [f for f in FAULTS.values() if f.effort != "deep" or f.name == "EnvsIn8Bits"]


def test_every_buffer_rule_has_a_faulty_backend():
    rules = {id for id, rule in RULES.items() if rule.group in BUFFER.groups}
    assert {fault.rule for fault in FAULTS.values()} == rules


@pytest.mark.parametrize("fault", QUICK_TO_SHOW, ids=lambda fault: fault.name)
def test_a_fault_is_caught_by_its_rule(fault):
    assert set(RULES[fault.rule].features) <= fault.narrowed().profile.features
    found = hunt(fault, fault.backend, seed=0, shrink=False)
    assert found.caught, [other.violation.rules for other in found.others]


def test_a_whole_run_agrees_with_the_hunt():
    fault = FAULTS["WindowStopsAtTheArraysEnd"]
    report = check(fault.narrowed(), effort="quick")
    [cause] = report.causes
    assert (cause.rules[0], cause.counterexample.steps) == (fault.rule, 5)
    assert hunt(fault, fault.narrowed(), seed=0).caught.case.size <= 5


def test_the_hunt_has_exactly_the_trials_of_a_run(monkeypatch):
    fault, tried, trial = FAULTS["WindowStopsAtTheArraysEnd"], [], Runner.trial
    correct = type("Correct", fault.backend.__bases__, {"profile": fault.narrowed().profile})

    def recorded(runner, subject, profile, case, seed, seconds):
        tried.extend([(seed, case.model_dump_json())] * (seed != 0))  # 0 is the smoke test's.
        return trial(runner, subject, profile, case, seed, seconds)

    monkeypatch.setattr(Runner, "trial", recorded)
    check(correct, effort="quick", seed=5)
    hunted = trials_of(Runner(correct), Scope(correct.profile, "quick"), 5, fault)
    assert sorted((seed, case.model_dump_json()) for case, seed in hunted) == sorted(tried)
