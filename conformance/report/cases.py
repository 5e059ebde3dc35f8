"""The report as test cases, for JUnit and pytest. Some case fails exactly if the run does."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from replayspec.conformance.report.causes import causes_text, effect_of, one_line
from replayspec.conformance.report.overview import worst_first
from replayspec.conformance.report.record import Cause, Report, Result
from replayspec.spec.text import printable

OTHER_CAUSES = "other-causes"
"""The name of the case for causes that fail the run outside the rules which have a case."""


class Case(NamedTuple):
    """How one test ends."""

    outcome: Literal["passed", "failed", "expected", "skipped"]
    message: str = ""
    account: str = ""
    """Its causes in full."""


def rule_case(report: Report, result: Result) -> Case:
    """A known cause, or a harmless one outside `--strict`, is an expected failure."""
    causes = worst_first([cause for cause in report.causes if result.rule in cause.rules])
    if failing := [cause for cause in causes if _fails(report, result, cause)]:
        return _case("failed", failing)
    if report.strict and result.now_passing:
        return Case("failed", now_passing_text(result))
    if causes:
        return _case("expected", causes)
    if result.status == "passed":
        return Case("passed")
    outcome: Literal["failed", "skipped"] = (
        "failed" if report.strict and result.warns else "skipped"
    )
    return Case(outcome, printable(f"{result.status.replace('_', ' ')}: {result.message}"))


def other_case(report: Report, rules: Collection[str]) -> Case:
    """The causes that fail the run, but the case of none of these rules. A crash can be one."""
    results = [result for result in report.results if result.rule in rules]
    causes = [
        cause
        for cause in report.causes
        if cause.fails_run(report.strict)
        and not any(each.rule in cause.rules and _fails(report, each, cause) for each in results)
    ]
    return _case("failed", causes) if causes else Case("passed")


def now_passing_text(result: Result) -> str:
    """What to do about known failures that have gone."""
    reasons = "; ".join(result.now_passing)
    return printable(f"A known failure no longer occurs, so remove it from the list: {reasons}")


def _fails(report: Report, result: Result, cause: Cause) -> bool:
    is_binding = report.strict or result.level == "MUST" or result.rule == cause.rules[0]
    return is_binding and cause.fails_run(report.strict)


def _case(outcome: Literal["failed", "expected"], causes: Sequence[Cause]) -> Case:
    messages = (
        f"{effect_of(each)} ({each.level}{', known' * bool(each.known)}): "
        f"{each.known.reason if each.known else each.message}"
        for each in causes
    )
    return Case(outcome, one_line(" ".join(messages)), causes_text(causes))
