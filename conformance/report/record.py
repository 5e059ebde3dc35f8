"""The report of one run. The JSON file is this record, and every other view derives from it."""

from collections import Counter
from typing import Any, Literal, TypeAlias

from replayspec.conformance.engine.known import KnownFailure
from replayspec.spec.errors import AdapterError
from replayspec.spec.model import Model
from replayspec.spec.rules.rule import Effort, Level

Status: TypeAlias = Literal["passed", "failed", "known", "unsupported", "not_exercised"]


class Counterexample(Model):
    """A case that breaks a rule."""

    message: str
    """What went wrong."""
    allowed: str
    """What the rule allows there."""
    actual: str
    """What came."""
    steps: int
    """How many steps the case feeds."""
    needs: tuple[str, ...]
    """The options that were on, and the unusual things that had happened."""
    picture: str
    """The history as text art."""
    case: dict[str, Any]
    """The case as data."""
    seed: int
    """The seed with which it failed."""
    script: str
    """Python that replays it."""
    known: KnownFailure | None = None
    """The entry that expects it, if any."""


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
    """The plainest failure, and a new one before a known one."""
    other_counterexamples: tuple[Counterexample, ...] = ()
    """Failures that the first does not explain, since they need other options."""
    now_passing: tuple[str, ...] = ()
    """The reasons of known failures that no longer occur."""

    @property
    def counterexamples(self) -> tuple[Counterexample, ...]:
        """Every failure of the rule."""
        first = (self.counterexample,) if self.counterexample else ()
        return (*first, *self.other_counterexamples)

    def fails_run(self, strict: bool) -> bool:
        """A broken MUST fails a run. So does every warning, if the run is strict."""
        if strict:
            return self.status in ("failed", "not_exercised") or bool(self.now_passing)
        return self.status == "failed" and self.level == "MUST"


class Report(Model):
    """What `check` found."""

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
    results: tuple[Result, ...]
    """One for each selected rule, in the spec's order."""

    @property
    def conforms(self) -> bool:
        """Whether no result fails the run. A run that checked nothing does not conform."""
        failing = any(result.fails_run(self.strict) for result in self.results)
        return not failing and not self.is_empty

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
