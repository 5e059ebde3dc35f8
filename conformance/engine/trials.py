"""Trying cases of one subject under one profile."""

from dataclasses import dataclass, replace
from typing import Self

from replayspec.conformance.kit.case import Case, Finding, Scope
from replayspec.conformance.kit.seeds import replay_seeds
from replayspec.conformance.kit.subject import Subject
from replayspec.conformance.kit.verdict import Verdict
from replayspec.conformance.workers.pool import Runner
from replayspec.spec.profile import Profile


@dataclass(frozen=True)
class Trials:
    """A backend, as one subject judges it."""

    runner: Runner
    subject: Subject
    scope: Scope

    def under(self, profile: Profile) -> Self:
        """The same, as if the backend declared that profile."""
        return replace(self, scope=replace(self.scope, profile=profile))

    def verdict(self, case: Case, seed: int, seconds: float | None = None) -> Verdict:
        """Run and judge one case."""
        profile = self.scope.profile
        return self.runner.trial(self.subject, profile, case, seed, seconds or profile.call_seconds)

    def findings(self, case: Case, seed: int, seconds: float | None = None) -> list[Finding]:
        """What goes wrong in one case."""
        return self.findings_in(self.verdict(case, seed, seconds), case, seed)

    def findings_in(self, verdict: Verdict, case: Case, seed: int) -> list[Finding]:
        """Each violation, with the part of the case that led up to it."""
        return [
            Finding(case.until(each.position), seed, each, each.traits, self.scope.profile)
            for each in verdict.violations
        ]

    def shows(
        self, finding: Finding, case: Case, tries: int = 1, seconds: float | None = None
    ) -> bool:
        """Whether the finding's symptom shows in another case, and no more excusably."""
        return any(
            violation.symptom == finding.violation.symptom
            and (finding.violation.is_excusable or not violation.is_excusable)
            for seed in replay_seeds(finding.seed)[:tries]
            for violation in self.verdict(case, seed, seconds).violations
        )
