"""The account of one cause."""

import io

import pytest
from rich.console import Console

from replayspec.conformance.report.causes import causes_text, paragraphs, show_cause
from replayspec.spec.rules.registry import RULES
from tests.conformance.report.made import CRASH, WRONG, cause


def test_the_account_has_every_part_of_the_record():
    text, found = " ".join(causes_text([WRONG]).split()), WRONG.counterexample
    parts = [WRONG.message, WRONG.hint, *WRONG.rules, "Also seen in a buffer", "truncation"]
    parts += [found.allowed, found.actual, found.true_target, found.drawn_target, found.picture]
    parts += [found.script, *dict(WRONG.example).values()]
    assert [part for part in parts if " ".join(part.split()) not in text] == []


def test_without_evidence_there_is_no_hint_and_no_empty_part():
    assert list(paragraphs(CRASH)) == ["Found", "Breaks"]
    assert RULES["STORE-completes"].hint not in causes_text([CRASH])


@pytest.mark.parametrize("width", [40, 80])
@pytest.mark.parametrize("step", range(0, 30, 3))
def test_the_marker_stays_under_its_step_however_long_the_timeline(width, step):
    line = "env 0: " + " ".join(f"(a{t})" for t in range(30))
    marker = " " * line.index(f"(a{step})") + "^" * len(f"(a{step})")
    console = Console(file=io.StringIO(), width=width)
    show_cause(cause("STORE-flags", found={"picture": f"{line}\n{marker}\nlegend"}), console)

    lines = console.file.getvalue().splitlines()
    [at] = [index for index, each in enumerate(lines) if "^" in each]
    assert lines[at - 1][lines[at].index("^") : lines[at].rindex("^") + 1] == f"(a{step})"
    assert all(f"(a{t})" in "".join(lines) for t in range(30))
