"""The suite as pytest tests, one for each rule."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from replayspec.conformance.api import check, rules_to_check
from replayspec.conformance.report.failure import failure_text, now_passing_text
from replayspec.conformance.report.record import Report
from replayspec.spec.errors import ReplayError, needs_extra
from replayspec.spec.protocol import Factory
from replayspec.spec.rules.rule import Effort
from replayspec.spec.text import printable


def conformance_tests(
    target: str | Factory,
    *,
    rules: str | Sequence[str] = (),
    effort: Effort = "default",
    **more: Any,
) -> Callable[[str], None]:
    """A test function with one case for each rule. Assign it to a name that begins with `test_`.

    It takes the arguments of `check`, which runs once, when the first case does. A known failure
    or a broken SHOULD is an expected failure, and a rule that could not be checked is skipped.
    If none could be checked, they all fail.
    """
    with needs_extra("pytest", "conformance_tests"):
        import pytest

    @cache
    def run() -> Report | ReplayError:
        try:
            report = check(target, rules=rules, effort=effort, **more)
            report.require_verdict()
        except ReplayError as error:
            return error
        return report

    @pytest.mark.parametrize("rule", [rule.id for rule in rules_to_check(rules, effort)])
    def test_rule(rule: str) -> None:
        report = run()
        if isinstance(report, ReplayError):
            pytest.fail(printable(str(report)), pytrace=False)
        result = report[rule]
        message = printable(result.message)
        if result.fails_run(report.strict):
            gone = result.now_passing and now_passing_text(result)
            pytest.fail(failure_text(result) or gone or message, pytrace=False)
        if result.now_passing:
            warnings.warn(f"{rule}: {now_passing_text(result)}", stacklevel=1)
        if result.status in ("known", "failed"):
            pytest.xfail(message)
        if result.status == "not_exercised":
            warnings.warn(f"{rule} was not exercised: {message}", stacklevel=1)
        if result.status != "passed":
            pytest.skip(message)

    return test_rule
