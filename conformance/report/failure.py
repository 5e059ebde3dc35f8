"""A failure told in plain text: the same account in the terminal, in JUnit and in pytest."""

from collections.abc import Iterator
from textwrap import indent

from replayspec.conformance.report.record import Counterexample, Result
from replayspec.spec.rules.registry import RULES
from replayspec.spec.text import printable


def paragraphs(rule_id: str, example: Counterexample) -> Iterator[tuple[str, str]]:
    """The parts of the account, each with its label."""
    rule = RULES[rule_id]
    needs = f", with {', '.join(example.needs)}" if example.needs else ""
    parts = {
        "Rule": rule.statement,
        "Found": f"{example.message} ({example.steps} step{'s' * (example.steps != 1)}{needs})",
        "History": example.picture,
        "Allowed": example.allowed,
        "Actual": example.actual,
        "Likely cause": rule.hint,
        "Replay": example.script.rstrip(),
    }
    return ((label, printable(text)) for label, text in parts.items() if text)


def failure_text(result: Result) -> str:
    """The account of each new failure of one rule."""
    return "\n\n".join(
        f"{label}:\n{indent(text, '    ')}"
        for example in result.counterexamples
        if not example.known
        for label, text in paragraphs(result.rule, example)
    )


def now_passing_text(result: Result) -> str:
    """What to do about known failures that have gone."""
    reasons = "; ".join(result.now_passing)
    return printable(f"A known failure no longer occurs, so remove it from the list: {reasons}")
