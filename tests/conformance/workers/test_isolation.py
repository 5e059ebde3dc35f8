"""A hang or a crash costs one rule, and not the report."""

import pytest

from replayspec import check
from tests.conformance.support import named, with_status


@pytest.mark.parametrize(
    ("backend", "rule", "words"),
    [
        ("Loops", "SAMPLE-any-size", "did not return in time"),
        ("BlocksSignals", "SAMPLE-any-size", "did not return in time"),
        ("Segfaults", "STACK-completes", "Segmentation fault; its last output: last words"),
        ("Exits", "SAMPLE-any-size", "raised SystemExit"),
    ],
)
def test_the_run_goes_on_to_a_full_report(backend, rule, words):
    """They misbehave only in a tiny buffer, where nothing but a dead interpreter is a MUST."""
    report = check(named(backend), effort="quick")

    assert with_status(report, "failed") == [rule]
    assert words in report[rule].message
    assert report[rule].counterexample.steps <= 8
    assert report["STORE-eviction"].status == report["STACK-frames"].status == "passed"


def test_a_backend_may_print_and_read():
    assert check(named("Chatters"), effort="quick").conforms
