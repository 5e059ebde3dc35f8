"""The COLLECT examples hold on our collector, catch faulty ones, and accuse no correct one."""

import pytest

from replayspec import Profile
from replayspec.conformance.collect import examples
from replayspec.conformance.kit.evidence import Evidence
from replayspec.conformance.kit.examples import same_in_order
from replayspec.conformance.kit.guard import Guard
from replayspec.refimpl.target import Functions
from tests.conformance.worked import examples_of, failures

pytest.importorskip("gymnasium")
from tests.conformance.collect.plain_collector import PlainCollector
from tests.conformance.collect.test_rules import FAULTS
from tests.conformance.collect.thrifty_collector import ThriftyCollector

EXAMPLES = examples_of("COLLECT")


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_applies_and_holds_exactly(name):
    (rule, example), notes = EXAMPLES[name], Evidence(Guard(), frozenset(), "")
    lines = examples.lines_of(Functions, Functions.profile, example, notes)
    assert examples.applies(Functions.profile, rule, example)
    assert same_in_order(example, lines)
    assert all(line.cells.keys() >= example.expected[0].keys() for line in lines)


@pytest.mark.parametrize("collector", [PlainCollector, ThriftyCollector])
def test_a_collector_may_choose_otherwise_where_a_rule_lets_it(collector):
    assert failures(examples, collector, "COLLECT") == {}


def test_most_faults_fail_an_example_of_their_own_rule():
    caught = [each for each in FAULTS.values() if failures(examples, each.backend, each.rule)]
    assert len(caught) > len(FAULTS) / 2


def test_a_vector_env_needs_its_feature():
    profile = Profile(features={"collector"})
    assert examples.applies(profile, *EXAMPLES["COLLECT-reward-1"])
    assert not examples.applies(profile, *EXAMPLES["COLLECT-final-obs-1"])
