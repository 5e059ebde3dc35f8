"""The report of one run. The JSON file is this record, and every other view derives from it."""

from collections import Counter
from dataclasses import replace
from typing import Any, Literal, Self, TypeAlias

import pydantic
from pydantic import field_serializer, field_validator, model_validator

from replayspec.conformance.report.audit import AuditSummary
from replayspec.spec.errors import AdapterError
from replayspec.spec.model import Model
from replayspec.spec.rules.registry import RULES, find_rule
from replayspec.spec.rules.rule import Effect, Effort, Level

Status: TypeAlias = Literal["passed", "failed", "known", "unsupported", "not_exercised"]


class KnownFailure(Model):
    """One expected failure. It covers one cause."""

    rule: str
    """The id of a rule that the cause breaks."""
    reason: str
    """Why the backend breaks it."""
    kind: Literal["bug", "documented"] = "bug"
    """Whether the backend's own docs describe this behaviour."""
    needs: frozenset[str] = frozenset()
    """What the cause needs. In an entry without a `case`, this tells causes of one rule apart."""
    script: str | None = None
    """A file that shows the failure without replayspec, relative to this list."""
    case: str | None = None
    """A counterexample as JSON. The entry covers the cause that replaying it shows."""
    seed: int = pydantic.Field(default=0, ge=0, lt=2**32)
    """The seed for replaying `case`."""

    @field_serializer("needs")
    def _in_order(self, needs: frozenset[str]) -> list[str]:
        return sorted(needs)  # A set's order would change a report from run to run.

    @field_validator("rule")
    @classmethod
    def _check_rule(cls, rule: str) -> str:
        return find_rule(rule).id

    @field_validator("reason")
    @classmethod
    def _check_reason(cls, reason: str) -> str:
        if not reason.strip():
            raise ValueError("say why this failure is expected.")
        return reason


class Counterexample(Model):
    """A history, or in an audit a real row, that breaks a rule."""

    message: str
    """What went wrong."""
    allowed: str
    """What the rule allows there."""
    actual: str
    """What came."""
    true_target: str = ""
    """If a row's learning target is wrong, the right one, as in `1.5 + 0.9 * V(a2)`."""
    drawn_target: str = ""
    """The target that the row gave instead."""
    steps: int = 0
    """How many steps the case feeds."""
    needs: tuple[str, ...] = ()
    """The options, events and config values without which the failure goes away."""
    picture: str = ""
    """The history as text art."""
    case: dict[str, Any] = {}
    """The case as data."""
    seed: int = 0
    """The seed with which it failed."""
    script: str = ""
    """Python that replays it."""
    known: KnownFailure | None = None
    """The entry that expects it, if any."""


class FailedExample(Model):
    """One of the spec's worked examples, which the backend gets wrong."""

    rule: str
    """The id of the example's rule."""
    title: str
    """What the example shows."""
    calls: str
    """What is given, and then a line for each call."""
    expected: str
    """The example's table."""
    actual: str
    """The table that the backend gave, or its error."""


class Cause(Model):
    """One fault or difference, however many rules it breaks."""

    level: Level
    """`MUST` if the learner is harmed."""
    effect: Effect
    """What it does to the learner. That is `none` exactly if the level is `SHOULD`."""
    rules: tuple[str, ...]
    """The rules that it breaks. The first is that of the counterexample."""
    message: str
    """What goes wrong."""
    hint: str = ""
    """Where to look, if the evidence says."""
    counterexample: Counterexample
    """The plainest case that shows it."""
    rows: int | None = None
    """In an audit, how many of the judged rows show it."""
    at_realistic_size: bool | None = None
    """Whether it was also seen in a buffer of about 1,000 steps, or `None` if that was not tried.
    Not seeing it there excuses no wrong row."""
    example: FailedExample | None = None
    """A worked example of one of its rules that also shows it."""
    known: KnownFailure | None = None
    """The entry that expects it, if any."""

    def fails_run(self, strict: bool) -> bool:
        """A new cause fails a run if it harms the learner, or if the run is strict."""
        return self.known is None and (strict or self.level == "MUST")


class Result(Model):
    """How one rule fared."""

    rule: str
    """The rule's id."""
    level: Level
    """The rule's level."""
    status: Status
    """Whether it held, was broken, or was not checked."""
    message: str = ""
    """What failed, a known failure's reason, or why the rule was not checked."""
    counterexample: Counterexample | None = None
    """The plainest failure of this rule, and a new one before a known one."""
    other_counterexamples: tuple[Counterexample, ...] = ()
    """One for each further cause that breaks this rule."""
    now_passing: tuple[str, ...] = ()
    """The reasons of known failures that no longer occur."""

    @property
    def counterexamples(self) -> tuple[Counterexample, ...]:
        """Every failure of the rule."""
        first = (self.counterexample,) if self.counterexample else ()
        return (*first, *self.other_counterexamples)

    @property
    def warns(self) -> bool:
        """Whether it was not exercised, or has a stale known failure. That fails a strict run."""
        return self.status == "not_exercised" or bool(self.now_passing)


class Report(Model):
    """What `check` or an audit found."""

    target: str
    """The name under which the backend can be loaded again."""
    seed: int
    """The run's `--seed`."""
    effort: Effort
    """The run's `--effort`."""
    strict: bool
    """Whether the run had `--strict`."""
    spec_version: str
    """The version of the spec that was checked."""
    versions: dict[str, str]
    """Those of Python, replayspec and the libraries in use, by name."""
    undeclared: tuple[str, ...]
    """The features that the target does not declare, and that were therefore not checked."""
    selection: tuple[str, ...] = ()
    """The run's `--rules`, if it had any."""
    causes: tuple[Cause, ...] = ()
    """What is wrong, worst first. A crash is listed even if its rule was not selected."""
    suggested_profile: str | None = None
    """A `Profile(...)` to paste that declares differences which were seen. It has been tried."""
    results: tuple[Result, ...]
    """One for each selected rule, and for the rule of any other crash, in the spec's order."""
    audit: AuditSummary | None = None
    """For an audit: what was judged, and how the columns were read."""

    @model_validator(mode="after")
    def _list_causes(self) -> Self:
        """A report on spec 1.0 has no causes. Each of its counterexamples stands for one."""
        if "causes" not in self.model_fields_set:
            causes = (_cause_of(r, each) for r in self.results for each in r.counterexamples)
            vars(self)["causes"] = tuple(sorted(causes, key=lambda cause: cause.level))
        return self

    @property
    def conforms(self) -> bool:
        """Whether no cause fails the run, nor under `--strict` a warning. A run that checked
        nothing does not conform."""
        failing = any(cause.fails_run(self.strict) for cause in self.causes)
        warned = self.strict and any(result.warns for result in self.results)
        return not (failing or warned or self.is_empty)

    @property
    def is_empty(self) -> bool:
        """Whether none of the selected rules could be checked on the target."""
        return all(result.status in ("unsupported", "not_exercised") for result in self.results)

    @property
    def counts(self) -> Counter[Status]:
        """How many rules have each status."""
        return Counter(result.status for result in self.results)

    def require_verdict(self) -> None:
        """Raise `AdapterError`, with the reasons, if nothing was checked."""
        if self.is_empty:
            reasons = Counter(result.message for result in self.results).most_common(3)
            raise AdapterError(
                f"None of the selected rules could be checked on {self.target}:"
                + "".join(f"\n  {reason}" for reason, _ in reasons)
            )

    def __getitem__(self, rule: str) -> Result:
        """The result of the rule with this id."""
        return {result.rule: result for result in self.results}[rule]

    def __bool__(self) -> bool:
        """`conforms`, so that `assert check(...)` can fail."""
        return self.conforms


def _cause_of(result: Result, example: Counterexample) -> Cause:
    rule = RULES.get(result.rule)
    effect = replace(rule, level=result.level).effect if rule else "none"
    return Cause(
        level=result.level,
        effect="wrong data" if (result.level, effect) == ("MUST", "none") else effect,
        rules=(result.rule,),
        message=example.message,
        counterexample=example,
        known=example.known,
    )
