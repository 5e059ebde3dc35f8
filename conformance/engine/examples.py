"""The spec's worked examples on a backend: the most readable form of a failure."""

from replayspec.conformance.engine.causes import Fault, faults_behind
from replayspec.conformance.engine.trials import Trials
from replayspec.conformance.kit.case import Case, Finding
from replayspec.conformance.kit.verdict import Violation
from replayspec.conformance.report.record import FailedExample
from replayspec.spec.rules.registry import RULES


def with_examples(trials: Trials, faults: list[Fault]) -> list[Fault]:
    """Give each fault an example of its rules that fails.

    Any fault or difference may spoil the tables of other rules. So an example that fails is a fault
    of its own only where the search found none.
    """
    if any(fault.root.violation.is_fatal for fault in faults):
        return faults  # Each example could cost a worker, or a long wait.

    def first_failure(rules: list[str]) -> FailedExample | None:
        subject, profile = trials.subject, trials.scope.profile
        failures = (
            trials.runner.example(subject, profile, rule, example)
            for rule in map(RULES.__getitem__, rules)
            for example in rule.examples
            if subject.examples.applies(profile, rule, example)
        )
        return next(filter(None, failures), None)

    if not faults and trials.scope.config is None:
        rules = [[id] for id, rule in RULES.items() if rule.group in trials.subject.groups]
        failed = filter(None, trials.runner.map(first_failure, rules))
        faults = faults_behind([_finding(example) for example in failed], trials.subject)
    examples = trials.runner.map(first_failure, [list(fault.witnesses) for fault in faults])
    for fault, example in zip(faults, examples, strict=True):
        fault.example = example
    return faults


def _finding(example: FailedExample) -> Finding:
    message = f"It gets a worked example wrong: {example.title}"
    violation = Violation(
        symptom=example.rule, rule=example.rule, rules=(example.rule,), message=message
    )
    return Finding(Case(), 0, violation, frozenset())
