"""The suite accuses no correct buffer, and exercises all that it declares."""

import pytest

from tests.correct.catalogue import BROKEN_SHOULDS, CORRECT
from tests.power.hunt import results


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_backend_passes(name):
    run = results(CORRECT[name], seed=0, effort="quick")
    amiss = {r.rule: r.status for r in run if r.status not in ("passed", "unsupported")}
    assert amiss == dict.fromkeys(BROKEN_SHOULDS.get(name, ()), "failed")
    assert sum(result.status == "passed" for result in run) >= 12
