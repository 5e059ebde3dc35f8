"""The suite as pytest tests, one for each rule."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from replayspec.conformance.api import check, rules_to_check
from replayspec.conformance.report.cases import (
    OTHER_CAUSES,
    now_passing_text,
    other_case,
    rule_case,
)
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

    It takes the arguments of `check`, which runs once, when the first case does. A known cause
    or a harmless one is an expected failure, and a rule that could not be checked is skipped.
    If none could be checked, they all fail. With `rules`, one more case, `other-causes`, fails on a
    crash under any other rule.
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

    ids = [rule.id for rule in rules_to_check(rules, effort)]

    @pytest.mark.parametrize("rule", ids + [OTHER_CAUSES] * bool(rules))
    def test_rule(rule: str) -> None:
        report = run()
        if isinstance(report, ReplayError):
            pytest.fail(printable(str(report)), pytrace=False)
        result = None if rule == OTHER_CAUSES else report[rule]
        case = rule_case(report, result) if result else other_case(report, ids)
        if case.outcome == "failed":
            pytest.fail(f"{case.message}\n\n{case.account}".strip(), pytrace=False)
        if result and result.warns:
            warning = now_passing_text(result) if result.now_passing else case.message
            warnings.warn(f"{rule}: {warning}", stacklevel=1)
        if case.outcome == "expected":
            pytest.xfail(case.message)
        if case.outcome == "skipped":
            pytest.skip(case.message)

    return test_rule
