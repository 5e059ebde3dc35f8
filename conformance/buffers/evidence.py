"""Where the judges of one buffer write down what they saw."""

from dataclasses import dataclass, field

from replayspec.conformance.buffers.blame import FOLLOWS_FROM, blame, completion_rules, rules_under
from replayspec.conformance.buffers.explain.picture import picture
from replayspec.conformance.buffers.model.ledger import Ledger
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.kit.guard import Guard
from replayspec.conformance.kit.subject import Verdict, Violation
from replayspec.spec.profile import options_of


@dataclass
class Docket:
    """The evidence of one trial, which may involve several buffers."""

    guard: Guard
    violations: dict[str, Violation] = field(default_factory=dict)
    met: set[tuple[str, frozenset[str]]] = field(default_factory=set)
    excused: dict[str, str] = field(default_factory=dict)

    def verdict(self) -> Verdict:
        """What the trial showed."""
        seen = self.violations.keys()
        met = set()
        for symptom, events in self.met:
            if symptom not in seen:
                met |= {symptom, *(rule for e in events for rule in rules_under(e, symptom))}
        violations = [
            violation
            for cause, violation in self.violations.items()
            if seen.isdisjoint(FOLLOWS_FROM.get(cause, ()))
        ]
        return Verdict(violations, met, self.excused)


@dataclass
class Evidence:
    """One buffer's ledger, and the docket for what is found against it."""

    ledger: Ledger
    docket: Docket

    def __post_init__(self) -> None:
        self._options: frozenset[str] = options_of(self.ledger.config)

    def met(self, symptom: str, occurred: object = True) -> None:
        """Record that a rule's situation was judged, if it really occurred."""
        if occurred:
            self.docket.met.add((symptom, self.ledger.events))

    def excuse(self, reason: str, *rules: str) -> None:
        """Record that these rules cannot apply to the backend."""
        self.docket.excused |= dict.fromkeys(rules, reason)

    def fail(
        self, symptom: str, step: FedStep | None, message: str, allowed: object, actual: object
    ) -> None:
        """Record a violation, unless the trial has shown this symptom before."""
        self._record(symptom, symptom, step, message, str(allowed), str(actual), stopped=False)

    def expect(
        self,
        symptom: str,
        step: FedStep,
        what: str,
        allowed: object,
        actual: object,
        occurred: object = True,
    ) -> None:
        """Require a field of a step's row to equal its allowed value."""
        if actual == allowed:
            self.met(symptom, occurred)
        else:
            self.fail(
                symptom, step, f"The row of step {step} has the wrong {what}.", allowed, actual
            )

    def completed(self, method: str) -> None:
        """Record that a call returned properly."""
        for rule in completion_rules(method, self._options):
            self.met(rule)

    def stop(self, cause: str, method: str, message: str, symptom: str | None = None) -> None:
        """Record what ended the trial."""
        symptom = symptom or completion_rules(method, self._options)[0]
        allowed = f"{method} returns, in the declared shapes"
        if (cause, method) == ("hang", "sample") and self.ledger.retention.is_starved():
            cause, allowed = "stall", "with no step to draw, sample raises or returns"
        self._record(cause, symptom, None, message, allowed, cause, stopped=True)

    def _record(
        self,
        cause: str,
        symptom: str,
        step: FedStep | None,
        message: str,
        allowed: str,
        actual: str,
        stopped: bool,
    ) -> None:
        ledger = self.ledger
        if cause not in self.docket.violations:
            own = "update" in ledger.events and step is not None and not step.episode.copied
            self.docket.violations[cause] = Violation(
                cause=cause,
                rules=blame(symptom, ledger.events | {"own_step"} if own else ledger.events),
                message=message,
                allowed=allowed,
                actual=actual,
                needs=self._options | ledger.events,
                position=self.docket.guard.position,
                picture=picture(ledger, step),
                stopped=stopped,
            )
