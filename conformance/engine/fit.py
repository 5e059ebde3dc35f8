"""Finding the declarations that fit a backend's differences, and trying them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from replayspec.conformance.engine.search import Learned
from replayspec.conformance.engine.trials import Trials
from replayspec.conformance.kit.case import Case, Finding
from replayspec.conformance.kit.subject import Declaration
from replayspec.spec.profile import Profile
from replayspec.spec.rules.registry import RULES

_WITNESSES = 30
"""How many of the run's cases a declaration must fit before a whole search is spent on it."""


@dataclass(frozen=True)
class Fit:
    """A profile that has been tried, and all that is known by now."""

    profile: Profile
    learned: Learned


def fit(trials: Trials, first: Learned, search: Callable[[Trials], Learned]) -> Fit:
    """Search again under the declarations that explain failures, and keep those that hold."""
    # What the other axes mean depends on which steps are there, so that is settled first.
    of_presence = [each for each in first.findings if each.violation.about == "presence"]
    others = [each for each in first.findings if each not in of_presence]
    base = _promising(trials, first, of_presence, [])
    base = base if _may_hold(trials, first, base) else []
    declarations = _promising(trials, first, others, base)
    while declarations:
        fitted = trials.under(_declaring(trials.scope.profile, declarations))
        explained = [f for f in first.findings if _is_explained(f, declarations, fitted)]
        if not any(finding.violation.is_harmful for finding in explained):
            # Nothing was hidden behind these, so the second search only has to confirm them.
            fitted = replace(fitted, scope=replace(fitted.scope, effort="quick"))
        second = search(fitted)
        harms = {f.violation.symptom for f in first.findings if f.violation.is_harmful}
        harms -= {finding.violation.symptom for finding in explained}
        # An excusable failure that was there before, and still is, says nothing against them.
        stays = {f.violation.symptom for f in first.findings if _stays(f, explained)}
        rest = [f for f in second.findings if not _is_another_fault(f, explained)]
        rest = [f for f in rest if not (f.violation.is_excusable and f.violation.symptom in stays)]
        holding = [each for each in declarations if _holds(each, rest, harms)]
        if holding == declarations:
            harmless = [each for each in declarations if each.is_harmless]
            settled = [f for f in explained if any(each.concerns(f) for each in harmless)]
            return Fit(fitted.scope.profile, _joined(trials, first, second, settled))
        declarations = holding
        if any(each not in holding for each in base):
            base, declarations = [], _promising(trials, first, others, [])
    return Fit(trials.scope.profile, first)


def _stays(finding: Finding, explained: Sequence[Finding]) -> bool:
    return finding.violation.is_excusable and finding not in explained


def _is_another_fault(finding: Finding, explained: Sequence[Finding]) -> bool:
    """Whether it hid behind an explained harm: the same symptom, but after a call such as load."""
    hiding = [each.violation for each in explained if each.violation.is_harmful]
    groups = {RULES[each.rules[0]].group for each in hiding if each.rule == finding.violation.rule}
    return bool(groups) and RULES[finding.violation.rules[0]].group not in groups


def _holds(declaration: Declaration, findings: Sequence[Finding], harms: set[str]) -> bool:
    """It must bring no new harm. One that could excuse real harm must leave none."""
    violations = [finding.violation for finding in findings]
    left = {v.symptom for v in violations if v.is_harmful and v.about in declaration.aspects}
    return left <= harms if declaration.is_harmless else not left


def _promising(
    trials: Trials, learned: Learned, findings: Sequence[Finding], base: Sequence[Declaration]
) -> list[Declaration]:
    """For each finding in turn, the declaration that removes it and the most other failures."""
    chosen = list(base)
    for finding in sorted(findings, key=lambda finding: finding.rank):
        current = trials.under(_declaring(trials.scope.profile, chosen))
        if finding.violation.is_fatal or (chosen and not current.shows(finding, finding.case, 2)):
            continue
        cases, best, fewest = _witnesses(learned, finding), None, None
        for candidate in trials.subject.declarations(finding, trials.scope.profile):
            tried = current.under(current.scope.profile.declaring(**candidate.axes))
            if not tried.shows(finding, finding.case, 2):
                fewest = _failures(current, cases, candidate) if fewest is None else fewest
                if (failures := _failures(tried, cases, candidate)) < fewest:
                    best, fewest = candidate, failures
        chosen += [best] if best else []
    return chosen


def _may_hold(trials: Trials, learned: Learned, declarations: Sequence[Declaration]) -> bool:
    """Whether a few cheap cases leave them standing, so that a whole search is worth its cost."""
    tried = trials.under(_declaring(trials.scope.profile, declarations))
    cheap = [case for case in learned.accepted if case.cost == 1]
    cases = cheap[:: 1 + len(cheap) // _WITNESSES] if declarations else []
    found = [each for seed, case in enumerate(cases) for each in tried.findings(case, seed)]
    harms = {each.violation.symptom for each in learned.findings if each.violation.is_harmful}
    return all(_holds(declaration, found, harms) for declaration in declarations)


def _witnesses(learned: Learned, finding: Finding) -> list[Case]:
    """The finding's own case, and cheap ones from all over the run that have its options."""
    like = [c for c in learned.accepted if c.cost == 1 and c.options >= finding.case.options]
    return [finding.case, *like[:: 1 + len(like) // _WITNESSES]]


def _failures(trials: Trials, cases: Sequence[Case], declaration: Declaration) -> int:
    verdicts = (trials.verdict(case, seed) for seed, case in enumerate(cases))
    return sum(v.about in declaration.aspects for verdict in verdicts for v in verdict.violations)


def _is_explained(finding: Finding, declarations: Sequence[Declaration], fitted: Trials) -> bool:
    concerned = any(each.concerns(finding) for each in declarations)
    return concerned and not fitted.shows(finding, finding.case, 3)


def _declaring(profile: Profile, declarations: Sequence[Declaration]) -> Profile:
    for declaration in declarations:
        profile = profile.declaring(**declaration.axes)
    return profile


def _joined(trials: Trials, first: Learned, second: Learned, settled: list[Finding]) -> Learned:
    current = {finding: finding for finding in first.findings} | {
        finding: replace(finding, violation=trials.subject.as_difference(finding.violation))
        for finding in settled
    }
    findings = list(current.values())
    new = [f for f in second.findings if not any(each.explains(f) for each in findings)]
    return replace(
        first,
        findings=findings + new,
        pinned=[(entry, current[finding]) for entry, finding in first.pinned]
        + [(entry, finding) for entry, finding in second.pinned if finding in new],
        met=first.met | second.met,
        excused=first.excused | second.excused,
    )
