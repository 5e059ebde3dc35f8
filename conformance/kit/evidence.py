"""Where judges write down what a trial shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from replayspec.conformance.kit.arrays import Malformed, equal, plain
from replayspec.conformance.kit.guard import CallFailed, Guard, Mishap
from replayspec.conformance.kit.verdict import Verdict, Violation
from replayspec.spec.rules.registry import RULES
from replayspec.spec.rules.rule import Rule
from replayspec.spec.tree import Tree

_MAX_SHOWN = 300


def named_rule(id: str) -> Rule:
    """The rule that a judge names. A mistyped id is our bug, and must never become a pass."""
    if id not in RULES:
        raise LookupError(f"A judge names the rule {id!r}, which does not exist.")
    return RULES[id]


@dataclass
class Evidence:
    """The notes of one trial."""

    guard: Guard
    traits: frozenset[str] = frozenset()
    picture: str = ""
    verdict: Verdict = field(default_factory=Verdict)

    def met(self, rule: str, occurred: object = True) -> None:
        """Note that the backend handled a rule's situation, if that really occurred."""
        named_rule(rule)
        if occurred:
            self.verdict.met.add(rule)

    def excuse(self, reason: str, *rules: str) -> None:
        """Note that these rules cannot apply to the backend."""
        self.verdict.excused |= {named_rule(rule).id: reason for rule in rules}

    def is_new(self, symptom: str, rules: tuple[str, ...], is_excusable: bool = False) -> bool:
        """Whether the trial has not yet shown this symptom with this gravity."""
        kind = symptom, min(named_rule(rule).level for rule in rules), is_excusable
        return all((v.symptom, v.level, v.is_excusable) != kind for v in self.verdict.violations)

    def expect(
        self, rule: str, holds: object, message: str, allowed: Any = "", actual: Any = ""
    ) -> bool:
        """Note that a rule's situation occurred, and whether the backend handled it."""
        return self.expect_as(rule, rule, holds, message, allowed, actual)

    def expect_as(
        self, symptom: str, rule: str, holds: object, message: str, allowed: Any, actual: Any
    ) -> bool:
        """The same for a symptom whose rule depends on the case, and may change as it shrinks."""
        self.met(rule, holds)
        if not holds:
            self._note(symptom, rule, message, _shown(allowed), _shown(actual))
        return bool(holds)

    def expect_equal(self, rule: str, subject: str, allowed: Tree, actual: Tree) -> bool:
        """Judge two values of one layout, whatever their dtypes."""
        return self.expect(rule, equal(allowed, actual), f"{subject} is wrong.", allowed, actual)

    @contextmanager
    def completing(self, rule: str) -> Iterator[None]:
        """End the trial at a failed call or an unreadable result, which breaks `rule`."""
        try:
            yield
        except CallFailed as failure:
            self._note(failure.mishap, rule, str(failure), mishap=failure.mishap)
        except Malformed as malformed:
            self._note("malformed", rule, f"The target {malformed}", mishap="malformed")
        else:
            self.met(rule)

    def _note(
        self,
        symptom: str,
        rule: str,
        message: str,
        allowed: str = "",
        actual: str = "",
        mishap: Mishap | None = None,
    ) -> None:
        if self.is_new(symptom, (rule,)):
            violation = Violation(
                symptom=symptom,
                rule=rule,
                rules=(rule,),
                message=message,
                allowed=allowed,
                actual=actual,
                traits=self.traits,
                position=self.guard.position,
                picture=self.picture,
                mishap=mishap,
            )
            self.verdict.violations.append(violation)


def _shown(value: Any) -> str:
    text = str(plain(value))
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]} ..."
