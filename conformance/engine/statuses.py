"""From what a run learned to each rule's status."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.pretty import pretty_repr

from replayspec.conformance.engine.known import KnownFailure, covers
from replayspec.conformance.engine.run import Exploration
from replayspec.conformance.engine.shrink import Finding
from replayspec.conformance.kit.subject import Case, Scope
from replayspec.conformance.report.record import Counterexample, Result, Status
from replayspec.conformance.subjects import subject_of
from replayspec.spec.rules.rule import Rule


@dataclass(frozen=True)
class Summary:
    """Decides the results of one run."""

    target: str
    scope: Scope
    rules: Sequence[Rule]
    known: Sequence[KnownFailure]
    learned: Exploration

    def result(self, rule: Rule) -> Result:
        """How one rule fared."""
        findings = [f for f in self.learned.findings if rule.id in f.violation.rules]
        status, message = self._without_failures(rule)
        if status == "not_exercised":
            findings = findings or self._unreported_errors(rule)
        examples: list[Counterexample] = []
        for finding in sorted(findings, key=lambda finding: finding.rank):
            # One fault may show several symptoms. The plainest stands for them all.
            shown = any(finding.violation.needs.issuperset(each.needs) for each in examples)
            if finding.fatal or not shown:
                examples.append(self._counterexample(rule, finding))
        examples.sort(key=lambda example: example.known is not None)
        if examples:
            entry = examples[0].known
            status, message = ("known", entry.reason) if entry else ("failed", examples[0].message)
        return Result(
            rule=rule.id,
            level=rule.level,
            status=status,
            message=message,
            counterexample=examples[0] if examples else None,
            other_counterexamples=tuple(examples[1:]),
            now_passing=tuple(
                entry.reason
                for entry in self.known
                if entry.rule == rule.id and not any(covers(entry, f, rule.id) for f in findings)
            ),
        )

    def _without_failures(self, rule: Rule) -> tuple[Status, str]:
        learned, profile, subject = self.learned, self.scope.profile, subject_of(rule)
        if missing := sorted(set(rule.features) - profile.features):
            return "unsupported", f"not declared: {', '.join(missing)}"
        if rule.id in learned.met:
            return "passed", ""
        if rule.id in learned.excused:
            return "unsupported", learned.excused[rule.id]
        for name, value in rule.settings.items():
            if value not in profile.pinned.get(name, (value,)):
                return "unsupported", f"the profile pins {name} to other values"
        if not any(case.concerns(rule) for case in self._accepted(rule)):
            for name, case, refusal in learned.refused:
                if name == subject and case.concerns(rule):
                    return "unsupported", f"refused: {refusal}"
        if self.scope.config and not self._errors(rule):
            return "unsupported", "it does not arise with this config"
        return "not_exercised", "its situation never came up"

    def _errors(self, rule: Rule) -> list[Finding]:
        subject = subject_of(rule)
        stops = [f for f in self.learned.findings if f.subject == subject and f.violation.stopped]
        return stops if any(case.concerns(rule) for case in self._accepted(rule)) else []

    def _accepted(self, rule: Rule) -> list[Case]:
        subject = subject_of(rule)
        return [case for name, case in self.learned.accepted if name == subject]

    def _unreported_errors(self, rule: Rule) -> list[Finding]:
        """Errors whose own rule was not selected. They must not leave an empty pass."""
        selected = {each.id for each in self.rules}
        return [f for f in self._errors(rule) if selected.isdisjoint(f.violation.rules)]

    def _counterexample(self, rule: Rule, finding: Finding) -> Counterexample:
        violation = finding.violation
        case = finding.case.tidied().model_dump(mode="json", exclude_defaults=True)
        entries = [entry for entry in self.known if covers(entry, finding, rule.id)]
        return Counterexample(
            message=violation.message,
            allowed=violation.allowed,
            actual=violation.actual,
            steps=finding.case.size,
            needs=tuple(sorted(violation.needs)),
            picture=violation.picture,
            case=case,
            seed=finding.seed,
            script=_replay_script(self.target, violation.rules[0], case, finding.seed),
            known=max(entries, key=lambda entry: len(entry.needs), default=None),
        )


def _replay_script(target: str, rule: str, case: dict[str, Any], seed: int) -> str:
    """Python that raises `AssertionError` for as long as the case breaks the rule."""
    return (
        "import replayspec\n\n"
        f"case = {pretty_repr(case, max_width=92)}\n"
        f"replayspec.replay({target!r}, {rule!r}, case, seed={seed})\n"
    )
