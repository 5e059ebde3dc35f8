"""One search for faults: campaigns in waves, each followed by reducing what it found.

Work is shared between workers, but what one campaign learns reaches the others only between
waves. So a report never depends on which worker was faster.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from replayspec.conformance.engine.known import replayed
from replayspec.conformance.engine.shrink import reduce
from replayspec.conformance.engine.trials import Trials
from replayspec.conformance.kit.case import Case, Finding
from replayspec.conformance.kit.seeds import derive_seed, replay_seeds
from replayspec.conformance.kit.subject import Campaign
from replayspec.conformance.kit.verdict import Verdict, Violation
from replayspec.conformance.report.record import KnownFailure

Progress = Callable[[str, int, int], None]
"""Told what is being done, and how many of how many campaigns are finished."""

_FATAL_TRIALS_PER_CAMPAIGN = 3
_BRIEF = 12
"""A counterexample of so many steps can be read at a glance."""


@dataclass
class Learned:
    """Everything that is known of one subject."""

    findings: list[Finding] = field(default_factory=list)
    pinned: list[tuple[KnownFailure, Finding]] = field(default_factory=list)
    """The finding that each known failure's own case gave."""
    met: set[str] = field(default_factory=set)
    excused: dict[str, str] = field(default_factory=dict)
    accepted: list[Case] = field(default_factory=list)
    refused: list[tuple[Case, str]] = field(default_factory=list)

    def note(self, case: Case, verdict: Verdict) -> None:
        """Take in what a trial covered."""
        self.met |= verdict.met
        self.excused |= verdict.excused
        if verdict.refusal is None:
            self.accepted.append(case)
        else:
            self.refused.append((case, verdict.refusal))


@dataclass
class Search:
    """Explores one subject of one target."""

    trials: Trials
    seed: int
    known: Sequence[KnownFailure] = ()
    progress: Progress = lambda activity, done, total: None
    learned: Learned = field(default_factory=Learned)
    _done: int = 0
    _total: int = 0
    _usual_seconds: float = 0
    """The slowest call of the first wave. A later one may be a hang that ended by luck."""

    def run(self) -> Learned:
        """Replay the known failures, and run every campaign."""
        trials, runner = self.trials, self.trials.runner
        # The longest first, so that no worker is left to finish a wave alone.
        plan = sorted(trials.subject.campaigns(trials.scope), key=lambda c: (c.wave, -c.count))
        self._total = len(plan)
        self._report("replaying known failures")
        for entry, finding in zip(self.known, runner.map(self._pin, self.known), strict=True):
            if finding:
                self.learned.pinned.append((entry, finding))
                self.learned.findings.append(finding)
        for _, wave in groupby(plan, key=lambda campaign: campaign.wave):
            suspects = []
            for results in runner.map(self._run_campaign, wave):
                for case, seed, verdict in results:
                    self.learned.note(case, verdict)
                    suspects += trials.findings_in(verdict, case, seed)
            self.investigate(suspects)
            self._usual_seconds = self._usual_seconds or runner.slowest
        return self.learned

    def investigate(self, suspects: Iterable[Finding]) -> None:
        """Reduce suspects until each is explained by some finding."""
        by_symptom: dict[str, list[Finding]] = {}
        for suspect in suspects:
            by_symptom.setdefault(suspect.violation.symptom, []).append(suspect)
        for findings in self.trials.runner.map(self._explain, by_symptom.values()):
            self.learned.findings += findings

    def _pin(self, entry: KnownFailure) -> Finding | None:
        if (finding := replayed(entry, self.trials)) is None:
            return None
        # The same symptom without what the entry needs is another fault, which it must not cover.
        needs = entry.needs & finding.violation.traits
        return self._with_needs(finding, lambda other: not needs <= other.violation.traits)

    def _run_campaign(self, campaign: Campaign) -> list[tuple[Case, int, Verdict]]:
        self._report(campaign.name)
        seed = derive_seed(self.seed, self.trials.subject.name, campaign.name)
        hangs = [(_hang(f.violation), f.case.options) for f in self.learned.findings]
        results, fatal = [], 0
        for number, case in enumerate(self.trials.runner.generate(campaign, seed)):
            # Where a hang has been proved, another like it need not be waited out.
            proved = {hang for hang, options in hangs if hang and options <= case.options}
            case_seed = derive_seed(seed, number)
            verdict = self.trials.verdict(case, case_seed, self._seconds(brief=bool(proved)))
            if proved and any(_hang(v) not in {None, *proved} for v in verdict.violations):
                verdict = self.trials.verdict(case, case_seed)
            fatal += any(violation.is_fatal for violation in verdict.violations)
            verdict.violations = [v for v in verdict.violations if _hang(v) not in proved]
            hangs += [(_hang(v), case.options) for v in verdict.violations if _hang(v)]
            results.append((case, case_seed, verdict))
            if fatal == _FATAL_TRIALS_PER_CAMPAIGN:
                break
        self._done += 1
        return results

    def _explain(self, suspects: list[Finding]) -> list[Finding]:
        findings: list[Finding] = []

        def is_explained(suspect: Finding) -> bool:
            return any(each.explains(suspect) for each in (*self.learned.findings, *findings))

        for suspect in sorted(suspects, key=lambda suspect: suspect.rank):
            if not is_explained(suspect):
                self._report(f"reducing a failure of {suspect.violation.rules[0]}")
                reduced = self._reduced(suspect, is_explained)
                findings.append(self._with_needs(reduced, is_explained))
        return [self._told_briefly(finding, suspects) for finding in findings]

    def _told_briefly(self, finding: Finding, suspects: list[Finding]) -> Finding:
        """A fault at the wrap seldom survives shrinking a roomy buffer, so try a small one too."""
        ours = finding.violation
        like = [s for s in suspects if finding.explains(s) and s.violation.rules == ours.rules]
        smallest = min(like, key=lambda each: (each.case.cost, each.case.size), default=finding)
        if ours.mishap or not smallest.case.size < finding.case.size > _BRIEF:
            return finding
        small = self._reduced(smallest, lambda each: not finding.explains(each))
        if (small.violation.rules, small.violation.is_excusable) != (ours.rules, ours.is_excusable):
            return finding
        violation = replace(small.violation, traits=ours.traits, manner=ours.manner)
        return replace(small, violation=violation, needs=finding.needs)

    def _reduced(self, suspect: Finding, is_explained: Callable[[Finding], bool]) -> Finding:
        trials, seconds = self.trials, self._seconds_for(suspect)

        def attempt(case: Case, seed: int) -> list[Finding]:
            return trials.findings(case, seed, seconds)

        return reduce(suspect, trials.subject, trials.scope, attempt, is_explained)

    def _with_needs(
        self, finding: Finding, is_explained: Callable[[Finding], bool] = lambda finding: False
    ) -> Finding:
        def shows(case: Case) -> bool:
            """Another fault with the same symptom says nothing of what this one needs."""
            return any(
                each.violation.symptom == finding.violation.symptom and not is_explained(each)
                for seed in replay_seeds(finding.seed)[:2]
                for each in self.trials.findings(case, seed, self._seconds_for(finding))
            )

        return replace(finding, needs=self.trials.subject.needs(finding, self.trials.scope, shows))

    def _seconds_for(self, finding: Finding) -> float:
        findings = (finding, *self.learned.findings)
        return self._seconds(brief=any(_hang(each.violation) for each in findings))

    def _seconds(self, brief: bool) -> float:
        limit = self.trials.scope.profile.call_seconds
        usual = self._usual_seconds or self.trials.runner.slowest
        return min(limit, max(0.2, 3 * usual)) if brief else limit

    def _report(self, activity: str) -> None:
        self.progress(activity, self._done, self._total)


def _hang(violation: Violation) -> tuple[str, str] | None:
    """What tells one kind of hang from another, so that neither hides the other."""
    return (violation.symptom, violation.level) if violation.mishap == "hang" else None
