"""A hang or a crash costs one rule, and not the report."""

import pytest

from replayspec import check
from tests.conformance.support import named, with_status


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("Loops", "did not return in time"),
        ("BlocksSignals", "did not return in time"),
        ("Segfaults", "Segmentation fault; its last output: last words"),
        ("Exits", "raised SystemExit"),
    ],
)
def test_the_run_goes_on_to_a_full_report(backend, words):
    report = check(named(backend), effort="quick")

    assert with_status(report, "failed") == ["STACK-completes"]
    assert words in report["STACK-completes"].message
    assert report["STACK-completes"].counterexample.steps <= 8
    assert report["STORE-eviction"].status == report["STACK-frames"].status == "passed"


def test_a_backend_may_print_and_read():
    assert check(named("Chatters"), effort="quick").conforms
