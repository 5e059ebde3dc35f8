"""JUnit and pytest fail exactly when the run does, and name the causes."""

from xml.etree import ElementTree

import pytest

from replayspec.conformance import pytest_entry
from replayspec.conformance.report.junit import junit_xml
from tests.conformance.report.made import CRASH, HARMLESS, KNOWN, WRONG, cause, report

UNMET = {"rule": "STORE-clear", "level": "MUST", "status": "not_exercised"}
STALE = {"rule": "STORE-clear", "level": "MUST", "status": "passed", "now_passing": ["Fixed."]}
BINDING = cause("STORE-capacity", level="MUST", effect="lost or skewed data")


def suite_of(report):
    return ElementTree.fromstring(junit_xml(report)).find("testsuite")


@pytest.mark.parametrize(
    ("made", "failing"),
    [
        (report(), []),
        (report(HARMLESS, KNOWN), []),
        (report(HARMLESS, KNOWN, strict=True), ["STORE-precision"]),
        (report(WRONG), ["STORE-final-obs"]),
        (report(BINDING), ["STORE-capacity"]),
        (report(KNOWN, cause("SAMPLE-uniform")), ["SAMPLE-uniform"]),
        (report(results=[UNMET]), []),
        (report(results=[UNMET], strict=True), ["STORE-clear"]),
        (report(results=[STALE]), []),
        (report(results=[STALE], strict=True), ["STORE-clear"]),
        (report().model_copy(update={"causes": (CRASH,)}), ["other-causes"]),
    ],
)
def test_junit_fails_exactly_when_the_run_does(made, failing):
    suite = suite_of(made)
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == failing
    assert int(suite.get("failures")) == len(failing)
    assert made.conforms == (not failing)


def test_junit_names_the_verdict_and_each_cause_with_its_level():
    suite = suite_of(report(HARMLESS, WRONG))
    properties = {each.get("name"): each.get("value") for each in suite.iter("property")}
    assert properties["verdict"].startswith("Your learner is harmed")
    assert WRONG.message in properties["cause 1"]
    assert suite.find(".//failure").get("message") == f"Wrong data (MUST): {WRONG.message}"
    assert WRONG.hint in suite.find(".//failure").text
    skipped = suite.find("testcase[@name='STORE-precision']/skipped")
    assert skipped.get("message") == f"Harmless (SHOULD): {HARMLESS.message}"


def test_a_crash_under_a_rule_that_was_not_selected_fails_pytest(monkeypatch):
    monkeypatch.setattr(pytest_entry, "check", lambda *_, **__: report(CRASH, HARMLESS))
    test = pytest_entry.conformance_tests("any", rules=["STORE-len", "STORE-precision"])

    assert test.pytestmark[0].args[1] == ["STORE-len", "STORE-precision", "other-causes"]
    test("STORE-len")
    with pytest.raises(pytest.xfail.Exception, match="Harmless"):
        test("STORE-precision")
    with pytest.raises(pytest.fail.Exception, match="IndexError: full"):
        test("other-causes")
