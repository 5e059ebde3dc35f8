"""The suite accuses no correct buffer, and exercises all that it declares."""

import pytest

from tests.correct.catalogue import BROKEN_SHOULDS, CORRECT
from tests.harmless.catalogue import HARMED, HARMLESS
from tests.power.hunt import whole_run

CORE = (
    *("STORE-completes", "STORE-real-rows", "STORE-aligned", "STORE-exact-values"),
    *("STORE-next-obs", "STORE-flags", "SAMPLE-completes", "SAMPLE-every-step", "SAMPLE-uniform"),
)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_backend_passes(name):
    run = whole_run(CORRECT[name], effort="quick").results
    amiss = {r.rule: r.status for r in run if r.status not in ("passed", "unsupported")}
    assert amiss == dict.fromkeys(BROKEN_SHOULDS.get(name, ()), "failed")
    assert sum(result.status == "passed" for result in run) >= 12


@pytest.mark.parametrize("design", HARMLESS, ids=lambda design: design.__name__)
def test_a_harmless_design_conforms_with_its_features_alone(design):
    report = whole_run(design, effort="quick")

    assert design.profile.model_fields_set <= {"features", "pinned", "eviction"}
    assert report.conforms
    assert {report[rule].status for rule in CORE} == {"passed"}
    assert report.counts["not_exercised"] == 0


@pytest.mark.parametrize("design", dict(HARMED), ids=lambda design: design.__name__)
def test_a_harmful_fault_in_it_is_one_harmful_cause(design):
    report = whole_run(design, effort="quick")

    assert not report.conforms
    assert [cause.level for cause in report.causes].count("MUST") == 1
