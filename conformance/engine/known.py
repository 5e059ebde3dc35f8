"""Known failures: a maintainer's own list of rules that a backend is expected to break."""

import json
from collections.abc import Sequence
from typing import Any, Self

import pydantic
from pydantic import model_validator

from replayspec.conformance.engine.shrink import Finding
from replayspec.conformance.kit.subject import Case
from replayspec.conformance.report.record import KnownFailure, Report
from replayspec.conformance.subjects import SUBJECTS, subject_of
from replayspec.spec.model import Model, explain
from replayspec.spec.rules.registry import find_rule
from replayspec.spec.text import printable


def pinned_case(entry: KnownFailure) -> Case | None:
    """The counterexample to replay."""
    subject = SUBJECTS[subject_of(find_rule(entry.rule))]
    return None if entry.case is None else subject.case_type.model_validate_json(entry.case)


def covers(entry: KnownFailure, finding: Finding, rule: str) -> bool:
    """Whether this entry expects that finding to break that rule."""
    return rule == entry.rule and entry.needs <= finding.violation.needs


class KnownFailures(Model):
    """A TOML or JSON file of expected failures."""

    known: tuple[KnownFailure, ...] = ()
    """The entries, each under `[[known]]`."""

    @model_validator(mode="after")
    def _check_cases(self) -> Self:
        for index, entry in enumerate(self.known):
            try:
                pinned_case(entry)
            except pydantic.ValidationError as error:
                raise ValueError(f"known.{index}: case: {explain(error)}") from None
        return self


def known_toml(report: Report) -> str:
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
