"""Known failures: a maintainer's own list of rules that a backend is expected to break."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import pydantic
from pydantic import field_serializer, field_validator, model_validator

from replayspec.conformance.engine.shrink import Finding
from replayspec.conformance.kit.subject import Case
from replayspec.conformance.subjects import SUBJECTS, subject_of
from replayspec.spec.model import Model, explain
from replayspec.spec.rules.registry import find_rule
from replayspec.spec.text import printable

if TYPE_CHECKING:
    from replayspec.conformance.report.record import Report


class KnownFailure(Model):
    """One expected failure."""

    rule: str
    """The rule's id."""
    reason: str
    """Why the backend breaks it."""
    kind: Literal["bug", "documented"] = "bug"
    """Whether the backend's own docs describe this behaviour."""
    needs: frozenset[str] = frozenset()
    """The options and events that the failure needs. Without them, the same rule failing is new."""
    script: str | None = None
    """A file that shows the failure without replayspec, relative to this list."""
    case: str | None = None
    """A counterexample as JSON. It is replayed as it is, and spares the run from reducing one."""
    seed: int = pydantic.Field(default=0, ge=0, lt=2**32)
    """The seed for replaying `case`."""

    def pinned_case(self) -> Case | None:
        """The counterexample to replay."""
        subject = SUBJECTS[subject_of(find_rule(self.rule))]
        return None if self.case is None else subject.case_type.model_validate_json(self.case)

    def covers(self, finding: Finding, rule: str) -> bool:
        """Whether this entry expects that finding to break that rule."""
        return rule == self.rule and self.needs <= finding.violation.needs

    @field_serializer("needs")
    def _in_order(self, needs: frozenset[str]) -> list[str]:
        return sorted(needs)  # A set's order would change a report from run to run.

    @field_validator("reason")
    @classmethod
    def _check_reason(cls, reason: str) -> str:
        if not reason.strip():
            raise ValueError("say why this failure is expected.")
        return reason

    @model_validator(mode="after")
    def _check_case(self) -> Self:
        try:
            self.pinned_case()
        except pydantic.ValidationError as error:
            raise ValueError(f"case: {explain(error)}") from None
        return self


class KnownFailures(Model):
    """A TOML or JSON file of expected failures."""

    known: tuple[KnownFailure, ...] = ()
    """The entries, each under `[[known]]`."""


def known_toml(report: "Report") -> str:
    """A list of all the report's failures, pinned. New entries still need their reason."""
    tables = []
    for result in report.results:
        for example in result.counterexamples:
            entry = example.known
            fields = {
                "rule": result.rule,
                "needs": sorted(entry.needs if entry else example.needs),
                "kind": entry.kind if entry else "bug",
                "reason": entry.reason if entry else "",
                "script": entry and entry.script,
                "seed": example.seed,
            }
            lines = [
                f"{key} = {_toml(value)}" for key, value in fields.items() if value is not None
            ]
            note = [] if entry else [f"# {printable(example.message).splitlines()[0]}"]
            case = f"case = '''{json.dumps(example.case)}'''"
            tables.append("\n".join(["[[known]]", *note, *lines, case, ""]))
    return "\n".join(tables)


def _toml(value: str | int | Sequence[str] | Any) -> str:
    # JSON's strings, numbers and lists are TOML's too.
    return json.dumps(value, ensure_ascii=False)
