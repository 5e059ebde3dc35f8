"""Two bugs that tianshou shipped and fixed, found by generation. `nox -s history` runs these."""

import os
from importlib import metadata
from pathlib import Path

import pytest

import replayspec

RELEASE = os.environ.get("TIANSHOU_RELEASE")
pytestmark = pytest.mark.skipif(not RELEASE, reason="needs an old release: run nox -s history")

# release: its adapter, the rule, and the status that the rule must have
EXPECTED = {
    "0.4.11": ("Hindsight", "HER-same-episode", "failed"),
    "0.5.0": ("Hindsight", "HER-same-episode", "passed"),
    "0.2.4": ("Merging", "UPDATE-single-frames", "failed"),
    "0.2.5": ("Merging", "UPDATE-single-frames", "passed"),
}


def test_the_rule_tells_the_faulty_release_from_the_fixed_one():
    assert metadata.version("tianshou") == RELEASE
    adapter, rule, status = EXPECTED[RELEASE]
    target = f"{Path(__file__).with_name('old_tianshou.py')}:{adapter}"

    report = replayspec.check(target)

    result = report[rule]
    assert result.status == status
    if status == "failed":
        print(f"tianshou {RELEASE}, {rule}:\n{result.counterexample.picture}")
        assert result.counterexample.steps <= 12
        with pytest.raises(AssertionError, match=rule):
            exec(result.counterexample.script, {})
    if RELEASE == "0.2.5":
        assert report["UPDATE-no-splice"].status == "failed"
        assert report["UPDATE-history"].status == "failed"
