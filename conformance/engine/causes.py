"""From findings to causes: one for each fault, however many symptoms it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from replayspec.conformance.kit.case import Finding
from replayspec.conformance.kit.subject import Subject
from replayspec.conformance.report.record import FailedExample, KnownFailure
from replayspec.spec.rules.rule import Effect


@dataclass(eq=False)
class Fault:
    """The findings that one fault accounts for. The first stands for them all."""

    findings: list[Finding]
    at_realistic_size: bool | None = None
    example: FailedExample | None = None
    known: KnownFailure | None = None

    @property
    def root(self) -> Finding:
        """The plainest of the worst."""
        return self.findings[0]

    @property
    def witnesses(self) -> dict[str, Finding]:
        """A finding for each rule that it breaks. What a harmless habit explains breaks none."""
        witnesses: dict[str, Finding] = {}
        for finding in self.findings:
            if self.root.violation.is_harmful or not finding.violation.is_harmful:
                for rule in finding.violation.rules:
                    witnesses.setdefault(rule, finding)
        return witnesses

    @property
    def rank(self) -> tuple[int, bool, tuple[object, ...]]:
        """Sorts the worst first, and what real runs meet before what they may not."""
        effect = get_args(Effect).index(self.root.violation.effect)
        return effect, self.at_realistic_size is False, self.root.rank


def faults_behind(findings: Sequence[Finding], subject: Subject) -> list[Fault]:
    """Group the findings. Two that are not linked by a chain of explanations stay apart."""

    def accounts_for(one: Finding, other: Finding) -> bool:
        return one.explains(other) or subject.accounts_for(one, other)

    faults: list[Fault] = []
    for finding in sorted(findings, key=lambda finding: finding.rank):
        near = [f for f in faults if not subject.keeps_apart(f.root, finding)]
        owners = [f for f in near if any(accounts_for(each, finding) for each in f.findings)]
        # It may also be at the root of faults that came first only because their cases are smaller.
        parts = [f for f in near if accounts_for(finding, f.root) and finding.outweighs(f.root)]
        if finding.violation.is_excusable:  # Then it is no surer than they are.
            owners, parts = owners or [f for f in parts if f.root.violation.is_harmful], []
        alike = [f for f in owners if f.root.violation.symptom == finding.violation.symptom]
        home = (alike or owners or [Fault([])])[0]
        home.findings.append(finding)
        faults += [home] * (not owners)
        for part in parts:
            is_apart = part is home or subject.keeps_apart(home.root, part.root)
            if not is_apart and home.root.outweighs(part.root):
                home.findings += part.findings
                faults.remove(part)
    return faults
