"""Reports built by hand."""

import io

from rich.console import Console

from replayspec.conformance.report.record import Cause, Report
from replayspec.conformance.report.terminal import show_report
from replayspec.spec.rules.registry import RULES, SPEC_VERSION

PICTURE = "capacity 2: add, add, sample\nenv 0: a0 X  b0 >\n       ^^\nX truncated; > still open"


def cause(*rules, message="It goes wrong.", found=(), **more):
    rule = RULES[rules[0]]
    found = {"message": message, "allowed": "", "actual": "", **dict(found)}
    fields = {"level": rule.level, "effect": rule.effect, "counterexample": found, **more}
    return Cause(rules=rules, message=message, **fields)


def report(*causes, passed=("STORE-len",), results=(), **more):
    statuses = dict.fromkeys(passed, "passed")
    for each in sorted(causes, key=lambda each: each.known is None):
        statuses |= dict.fromkeys(each.rules, "known" if each.known else "failed")
    listed = [
        {"rule": id, "level": rule.level, "status": statuses[id]}
        for id, rule in RULES.items()
        if id in statuses
    ]
    run = {"target": "mine.py:Adapter", "seed": 0, "effort": "default", "strict": False}
    run |= {"spec_version": SPEC_VERSION, "versions": {"python": "3.12"}, "undeclared": ["stack"]}
    return Report(**run | more, causes=causes, results=[*listed, *results])


def shown(report, **options):
    console = Console(file=io.StringIO(), width=80)
    show_report(report, console, **options)
    return "\n".join(line.rstrip() for line in console.file.getvalue().splitlines())


WRONG = cause(
    "STORE-final-obs",
    "STORE-terminal-obs",
    message="Step a0 has the wrong next_obs.",
    hint="The next_obs is the first frame of the next episode. Keep the final frame apart.",
    at_realistic_size=True,
    found={
        "allowed": "frame a1",
        "actual": "frame b0",
        "true_target": "1.5 + 0.9 * V(a1)",
        "drawn_target": "1.5 + 0.9 * V(b0)",
        "steps": 2,
        "needs": ["truncation"],
        "picture": PICTURE,
        "script": "replayspec.replay('mine.py:Adapter', 'STORE-final-obs', case, seed=0)\n",
    },
    example={
        "rule": "STORE-final-obs",
        "title": "Step 2 leads to frame 3.",
        "calls": "play(frames=[1, 2, 3], end=truncated)\nsample()",
        "expected": "obs  next_obs\n2    3",
        "actual": "obs  next_obs\n2    100",
    },
)
CRASH = cause("STORE-completes", message="add raised IndexError: full (mine.py:12)")
HARMLESS = cause("STORE-precision", message="A float64 action is kept as float32.")
KNOWN = cause("SAMPLE-uniform", known={"rule": "SAMPLE-uniform", "reason": "It favours new steps."})
