"""A broken adapter gets advice, and no verdict."""

import pytest

from replayspec import check
from replayspec.spec.errors import AdapterError
from tests.conformance import backends
from tests.conformance.support import assert_harmless, named, quick
from tests.conformance.toys import Toy, toy


@pytest.mark.parametrize(
    ("backend", "advice"),
    [
        (backends.ColumnRewards, r"reward in the shape \(4, 1\), not \(4,\). Drop the last axis"),
        (backends.LacksNextObs, "without next_obs"),
        (backends.ReturnsTuple, "returned a tuple without"),
        (backends.LacksDiscount, r"n_step failed: sample\(4\) returned a dict without discount"),
        (backends.LacksClear, "declares clear, so the adapter needs clear"),
        (backends.WrongArguments, r"(?s)TypeError.*needs add\(obs, action"),
        (backends.RefusesEverything, "refuses even the simplest configs: never"),
        (backends.ProfileAsSet, r"profile = Profile\("),
        (backends.ProfileOnInstance, "set on the instance"),
        (backends.LoadNeedsInstance, "as a class method"),
        (42, "not callable"),
    ],
)
def test_advice_names_the_cause(backend, advice):
    with pytest.raises(AdapterError, match=advice):
        check(backend, effort="quick")


def test_a_crash_in_the_smoke_test_makes_the_target_unusable():
    with pytest.raises(AdapterError, match="factory ended the interpreter"):
        check(named("AbortsAtOnce"), effort="quick")


def test_an_error_shows_the_config_and_the_calls():
    with pytest.raises(AdapterError, match=r"(?s)capacity.*32.*float32.*add.*sample\(4\)"):
        check(backends.ColumnRewards, effort="quick")


def test_a_common_layout_is_found():
    class ForAtari(Toy):
        def __init__(self, config, compute_reward=None):
            assert (config.obs.shape, config.action.shape) == ((84, 84), ())
            super().__init__(config)

    report = quick(toy(ForAtari, workload=0.25))

    assert_harmless(report)
    assert '"shape": [84, 84]' in report.suggested_profile


def test_the_least_capacity_is_found():
    class Large(Toy):
        def __init__(self, config, compute_reward=None):
            assert config.capacity > 200
            super().__init__(config)

    report = quick(Large)

    assert_harmless(report, "STORE-eviction")
    assert "min_capacity=256" in report.suggested_profile


def test_a_backend_that_always_hangs_gets_a_cause_with_its_history():
    [cause] = check(named("AlwaysHangs"), effort="quick").causes

    assert (cause.effect, cause.rules) == ("crash", ("SAMPLE-completes",))
    assert "did not return in time" in cause.message
    assert cause.counterexample.case.keys() >= {"config", "calls"}
