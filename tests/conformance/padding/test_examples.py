"""The PADDING examples hold on correct functions, and catch faulty ones."""

import pytest

from replayspec import Profile
from replayspec.conformance.padding import examples
from replayspec.refimpl.target import Functions
from tests.conformance.padding.plain_functions import PlainFunctions
from tests.conformance.padding.test_rules import FAULTS
from tests.conformance.worked import examples_of, failures

EXAMPLES = examples_of("PADDING")


@pytest.mark.parametrize("target", [Functions, PlainFunctions()], ids=["ours", "plain"])
def test_every_example_applies_and_holds(target):
    assert all(examples.applies(target.profile, *each) for each in EXAMPLES.values())
    assert failures(examples, target, "PADDING") == {}


def test_most_faults_fail_an_example_of_their_own_rule():
    caught = [each for each in FAULTS.values() if failures(examples, each.backend(), each.rule)]
    assert len(caught) > len(FAULTS) / 2


def test_other_padding_fails_only_the_example_about_padding():
    target = FAULTS["RepeatsIntoThePadding"].backend()
    assert list(failures(examples, target, "PADDING")) == ["PADDING-zeros"]


def test_an_optional_argument_needs_its_feature():
    profile = Profile(features={"gae"})
    assert examples.applies(profile, *EXAMPLES["PADDING-gae-isolated-1"])
    assert not examples.applies(profile, *EXAMPLES["PADDING-gae-isolated-2"])
