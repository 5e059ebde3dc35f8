"""One run of the suite: campaigns in waves, each followed by reducing what it found.

Work is shared between workers, but what one campaign learns reaches the others only between
waves. So a report never depends on which worker was faster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from replayspec.conformance.engine.known import KnownFailure, covers, pinned_case
from replayspec.conformance.engine.shrink import (
    Finding,
    derive_seed,
    findings_in,
    reduce,
    replay_seeds,
)
from replayspec.conformance.kit.guard import FATAL, HANGS
from replayspec.conformance.kit.subject import Campaign, Case, Scope, Verdict
from replayspec.conformance.subjects import SUBJECTS, subject_of
from replayspec.conformance.workers.pool import Runner
from replayspec.spec.rules.registry import RULES
from replayspec.spec.rules.rule import Rule

Progress = Callable[[str, int, int], None]
"""Told what is being done, and how many of how many campaigns are finished."""

_FATAL_TRIALS_PER_CAMPAIGN = 3


@dataclass
class Exploration:
    """Everything that a run has learned."""

    findings: list[Finding] = field(default_factory=list)
    met: set[str] = field(default_factory=set)
    excused: dict[str, str] = field(default_factory=dict)
    accepted: list[tuple[str, Case]] = field(default_factory=list)
    refused: list[tuple[str, Case, str]] = field(default_factory=list)

    def note(self, subject: str, case: Case, verdict: Verdict) -> None:
        """Take in what a trial covered."""
        self.met |= verdict.met
        self.excused |= verdict.excused
        if verdict.refusal is None:
            self.accepted.append((subject, case))
        else:
            self.refused.append((subject, case, verdict.refusal))


@dataclass(frozen=True)
class _Job:
    subject: str
    index: int
    campaign: Campaign


@dataclass
class Engine:
    """Explores one target."""

    runner: Runner
    scope: Scope
    rules: Sequence[Rule]
    seed: int
    known: Sequence[KnownFailure]
    progress: Progress
    learned: Exploration = field(default_factory=Exploration)
    _done: int = 0
    _total: int = 0
    _usual_seconds: float = 0
    """The slowest call of the first wave. A later one may be a hang that ended by luck."""

    def run(self) -> Exploration:
        """Smoke-test the target, replay its known failures, and run every campaign."""
        jobs = self._plan()
        self._total = len(jobs)
        self._report("replaying known failures")
        entries = [entry for entry in self.known if RULES[entry.rule] in self.rules]
        subjects = {job.subject for job in jobs}
        entries = [entry for entry in entries if subject_of(RULES[entry.rule]) in subjects]
        for finding in self.runner.map(self._replay, entries):
            if finding and finding not in self.learned.findings:
                self.learned.findings.append(finding)
        for _, wave in groupby(jobs, key=lambda job: job.campaign.wave):
            self._run_wave(list(wave))
            self._usual_seconds = self._usual_seconds or self.runner.slowest
        return self.learned

    def _plan(self) -> list[_Job]:
        jobs = []
        groups = {rule.group for rule in self.rules}
        for name, subject in SUBJECTS.items():
            if groups.isdisjoint(subject.groups):
                continue
            if absence := self.runner.request("smoke", name, self.scope):
                self.learned.excused |= {r.id: absence for r in self.rules if subject_of(r) == name}
                continue
            jobs += [
                _Job(name, index, campaign)
                for index, campaign in enumerate(subject.campaigns(self.scope))
                if not campaign.groups or not groups.isdisjoint(campaign.groups)
            ]
        # The longest first, so that no worker is left to finish a wave alone.
        return sorted(jobs, key=lambda job: (job.campaign.wave, -job.campaign.count))

    def _replay(self, entry: KnownFailure) -> Finding | None:
        case, subject = pinned_case(entry), subject_of(RULES[entry.rule])
        if case is None or not case.options <= self.scope.profile.features:
            return None
        for seed in replay_seeds(entry.seed):
            verdict = self.runner.trial(subject, case, seed, self.scope.profile.call_seconds)
            for finding in findings_in(verdict, subject, case, seed):
                if entry.rule in finding.violation.rules:
                    return finding
        return None

    def _run_wave(self, jobs: list[_Job]) -> None:
        suspects: dict[tuple[str, str], list[Finding]] = {}
        for job, trials in zip(jobs, self.runner.map(self._run_campaign, jobs), strict=True):
            for case, seed, verdict in trials:
                self.learned.note(job.subject, case, verdict)
                for suspect in findings_in(verdict, job.subject, case, seed):
                    suspects.setdefault((job.subject, suspect.violation.cause), []).append(suspect)
        for findings in self.runner.map(self._investigate, suspects.values()):
            self.learned.findings += findings

    def _run_campaign(self, job: _Job) -> list[tuple[Case, int, Verdict]]:
        self._report(job.campaign.name)
        seed = derive_seed(self.seed, job.subject, job.campaign.name)
        hangs = [(f.violation.cause, f.case.options) for f in self.learned.findings if f.fatal]
        trials, fatal = [], 0
        cases = self.runner.request("generate", job.subject, self.scope, job.index, seed)
        for number, case in enumerate(cases):
            # Where a hang has been proved, another need not be waited out.
            proved = HANGS.intersection(kind for kind, on in hangs if on <= case.options)
            case_seed = derive_seed(seed, number)
            verdict = self.runner.trial(job.subject, case, case_seed, self._seconds(bool(proved)))
            if proved and any(v.cause in HANGS - proved for v in verdict.violations):
                verdict = self.runner.trial(job.subject, case, case_seed, self._seconds(False))
            causes = {violation.cause for violation in verdict.violations}
            verdict.violations = [v for v in verdict.violations if v.cause not in proved]
            hangs += [(cause, case.options) for cause in causes & (HANGS - proved)]
            trials.append((case, case_seed, verdict))
            fatal += not causes.isdisjoint(FATAL)
            if fatal == _FATAL_TRIALS_PER_CAMPAIGN:
                break
        self._done += 1
        return trials

    def _investigate(self, suspects: list[Finding]) -> list[Finding]:
        """Reduce suspects with one symptom, until each is explained by some finding."""
        findings: list[Finding] = []
        for suspect in sorted(suspects, key=lambda suspect: suspect.rank):
            earlier = [*self.learned.findings, *findings]
            if any(finding.explains(suspect) for finding in earlier):
                continue
            reduced = suspect if self._is_known(suspect) else self._reduce(suspect)
            if not any(finding.explains(reduced) for finding in earlier):
                findings = [finding for finding in findings if not reduced.explains(finding)]
                findings.append(reduced)
        return findings

    def _is_known(self, suspect: Finding) -> bool:
        return all(
            any(covers(entry, suspect, rule) for entry in self.known)
            for rule in suspect.violation.rules
        )

    def _reduce(self, suspect: Finding) -> Finding:
        self._report(f"reducing a failure of {suspect.violation.rules[0]}")
        seconds = self._seconds(brief=suspect.violation.cause in HANGS or self._has_hung())

        def trial(case: Case, seed: int) -> Verdict:
            return self.runner.trial(suspect.subject, case, seed, seconds)

        return reduce(suspect, self.scope, trial)

    def _has_hung(self) -> bool:
        return any(finding.violation.cause in HANGS for finding in self.learned.findings)

    def _seconds(self, brief: bool) -> float:
        limit = self.scope.profile.call_seconds
        usual = self._usual_seconds or self.runner.slowest
        return min(limit, max(0.2, 3 * usual)) if brief else limit

    def _report(self, activity: str) -> None:
        self.progress(activity, self._done, self._total)
