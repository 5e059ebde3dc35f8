"""The suite as a `@given` test of one's own."""

import ast

import pytest
from hypothesis import Phase, example, given, settings

import replayspec
from replayspec.refimpl.target import ReferenceTarget
from tests.conformance import toys
from tests.harmless.catalogue import HARMLESS

SEEDED = settings(max_examples=25, derandomize=True, database=None, deadline=None)


def property_of(backend, tried, **options):
    @settings(SEEDED, **options)
    @given(replayspec.histories(backend.profile))
    def test(history):
        tried.append(history)
        replayspec.check_history(backend, history)

    return test


@pytest.mark.parametrize("backend", [ReferenceTarget, *HARMLESS])
def test_correct_and_harmless_buffers_pass(backend):
    tried = []
    property_of(backend, tried)()
    assert len({history.model_dump_json() for history in tried}) > 15


@pytest.mark.parametrize(
    ("backend", "rule", "steps"),
    [
        (toys.TimeLimitAsDone, "STORE-flags", 2),
        (toys.BootstrapsFromTheReset, "STORE-final-obs", 3),
        (toys.StaleRewards, "STORE-", 4),
        (toys.DropsTerminalSteps, "SAMPLE-every-step", 5),
    ],
)
def test_a_fault_shrinks_to_a_small_history_that_serves_as_an_example(backend, rule, steps):
    tried, phases = [], [Phase.generate, Phase.shrink]
    with pytest.raises(AssertionError, match=rule) as failure:
        property_of(backend, tried, max_examples=100, phases=phases)()
    assert tried[-1].size <= steps

    kept = example(ast.literal_eval(str(failure.value).split("@example")[1]))
    with pytest.raises(AssertionError, match=rule):
        kept(property_of(backend, [], phases=[Phase.explicit]))()
    kept(property_of(toys.Toy, [], phases=[Phase.explicit]))()


def test_a_harmless_difference_fails_only_if_strict():
    field = {"shape": [2], "dtype": "float32"}
    history = {
        "config": {"capacity": 2, "obs": field, "action": field},
        "calls": [{"call": "add", "ends": "T"}, {"call": "sample"}],
    }
    replayspec.check_history(toys.BlankAfterTermination, history)
    with pytest.raises(AssertionError, match="next_obs"):
        replayspec.check_history(toys.BlankAfterTermination, history, strict=True)
