"""A broken adapter gets advice, and no verdict."""

import pytest

from replayspec import check
from replayspec.spec.errors import AdapterError
from tests.conformance import backends
from tests.conformance.support import named


@pytest.mark.parametrize(
    ("backend", "advice"),
    [
        (backends.ColumnRewards, r"reward in the shape \(4, 1\), not \(4,\). Drop the last axis"),
        (backends.LacksNextObs, "without next_obs"),
        (backends.ReturnsTuple, "returned a tuple without"),
        (backends.LacksDiscount, "with n_step failed: sample returned a dict without discount"),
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
