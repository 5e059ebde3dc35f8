"""The COLLECT rules pass correct collectors, and each catches a fault without blaming others."""

import sys

import pytest

import replayspec
from replayspec import Profile
from replayspec.refimpl.target import Functions
from replayspec.spec.errors import AdapterError
from replayspec.spec.rules.registry import select_rules
from tests.conformance.collect.plain_collector import PlainCollector
from tests.conformance.collect.thrifty_collector import ThriftyCollector
from tests.conformance.support import quick, summary, with_status
from tests.faulty import collector_control, collectors
from tests.faulty.fault import Fault

pytest.importorskip("gymnasium")
FAULTS = {
    name: each.fault
    for name, each in {**vars(collectors), **vars(collector_control)}.items()
    if isinstance(getattr(each, "fault", None), Fault)
}


def statuses(target, status, effort="quick"):
    report = replayspec.check(target, rules="COLLECT", effort=effort)
    return [result.rule for result in report.results if result.status == status]


def declaring(*features, **attributes):
    return type("Adapter", (Functions,), {"profile": Profile(features=features), **attributes})


@pytest.mark.parametrize("target", [Functions, PlainCollector, ThriftyCollector])
def test_a_correct_collector_passes_every_rule(target):
    assert statuses(target, "passed", "default") == [rule.id for rule in select_rules(["COLLECT"])]


@pytest.mark.parametrize("feature", sorted(PlainCollector.profile.features))
def test_each_feature_alone_exercises_all_its_rules(feature):
    assert replayspec.check(
        declaring(feature), rules="COLLECT", effort="quick", strict=True
    ).conforms


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_one_cause_that_breaks_its_own_rule_and_no_other(name):
    report = quick(FAULTS[name].narrowed(), rules="COLLECT")
    assert with_status(report, "failed") == [FAULTS[name].rule]
    assert len(report.causes) == 1, summary(report)


def test_every_rule_has_a_fault():
    assert {fault.rule for fault in FAULTS.values()} == {r.id for r in select_rules(["COLLECT"])}


def test_a_counterexample_is_small_and_replays():
    target, rule = FAULTS["StoresTheResetObsAsFinal"].narrowed(), "COLLECT-final-obs"
    example = replayspec.check(target, rules="COLLECT")[rule].counterexample
    assert (example.steps, example.needs) == (1, ("vector_same_step",))
    with pytest.raises(AssertionError, match="next_obs of the step from"):
        replayspec.replay(target, rule, example.case)
    replayspec.replay(Functions, rule, example.case)


def test_a_collector_that_never_stops_is_stopped():
    class Endless(PlainCollector):
        def goes_on(self, n_step, n_episode):
            return True

    with pytest.raises(AdapterError, match="does not stop"):
        replayspec.check(Endless, rules="COLLECT")


def test_without_gymnasium_the_group_is_unsupported(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    report = replayspec.check(Functions, rules="COLLECT")
    assert report.is_empty
    for result in report.results:
        assert (result.status, 'pip install ".[gym]"' in result.message) == ("unsupported", True)
