"""`replayspec compare`."""

import json
import os
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from replayspec.conformance.report.comparison import comparison_markdown
from replayspec.conformance.report.record import Report
from replayspec.spec.rules.registry import SPEC_VERSION
from tests.conformance.report import made

HOSTILE = "[red]a|b</td>*c* _d_ `e`\x1b[2J\n# f"


def result(rule, status, *kinds, level="MUST"):
    texts = dict.fromkeys(["message", "allowed", "actual", "picture", "script"], "")
    example = {**texts, "steps": 1, "needs": [], "case": {}, "seed": 0}
    examples = [{**example, "known": {"rule": rule, "reason": "r", "kind": k}} for k in kinds]
    first = {"counterexample": examples[0], "other_counterexamples": examples[1:]} if kinds else {}
    return {"rule": rule, "level": level, "status": status, **first}


def report(target, *results, **changes):
    run = {
        "seed": 0,
        "effort": "quick",
        "strict": False,
        "spec_version": SPEC_VERSION,
        "undeclared": [],
    }
    return {"target": target, "versions": {"cpprb": "11.0"}, "results": results, **run, **changes}


FIRST = report(
    "cpprb",
    result("NSTEP-flags", "known", "documented", "bug"),
    result("PRIORITY-fresh-handles", "known", "documented", level="SHOULD"),
    result("SAVE-contents", "unsupported"),
)
SECOND = report(
    "mine.py:Adapter",
    result("STORE-len", "passed"),
    result("NSTEP-flags", "failed"),
    result("SAVE-contents", "not_exercised"),
)
TABLE = [
    ["STORE-len", ".", "pass"],
    ["NSTEP-flags", "bug", "FAIL"],
    ["PRIORITY-fresh-handles (SHOULD)", "doc", "."],
    ["SAVE-contents", "-", "?"],
]


@pytest.fixture
def compare(replayspec, tmp_path):
    def run(*reports, options=(), **keywords):
        for index, each in enumerate(reports):
            text = each if isinstance(each, str) else json.dumps(each)
            (tmp_path / f"{index}.json").write_text(text)
        files = [f"{index}.json" for index in range(len(reports))]
        return replayspec("compare", *files, *options, **keywords)

    return run


def cells(markdown):
    """The table as a Markdown parser reads it. Only marks may be formatted."""
    rows = []
    for token in MarkdownIt().enable("table").parse(markdown):
        if token.type == "table_close":
            return rows
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append("".join(part.content for part in token.children if part.type == "text"))
    raise AssertionError("There is no table.")


def test_markdown_has_a_row_for_each_rule_in_the_specs_order(compare):
    done = compare(FIRST, SECOND, options=["--markdown"])
    assert done.returncode == 0
    assert cells(done.stdout) == [["Rule", "cpprb 11.0", "mine.py:Adapter"], *TABLE]


def test_the_terminal_cuts_nothing_off_however_narrow(compare):
    done = compare(FIRST, SECOND, env={**os.environ, "COLUMNS": "30"})
    lines = [line.split() for line in done.stdout.splitlines()]
    assert all(" ".join(row).split() in lines for row in TABLE)
    assert "mine.py:Adapter" in done.stdout


def test_broken_leaves_out_the_rules_that_nobody_breaks():
    reports = [Report.model_validate(each) for each in (FIRST, SECOND)]
    assert cells(comparison_markdown(reports, broken=True))[1:] == TABLE[1:3]


def test_foreign_text_stays_text(compare):
    hostile = report(HOSTILE, result(HOSTILE, "passed"))
    shown = "[red]a|b</td>*c* _d_ `e`\\x1b[2J\\n# f"
    markdown = comparison_markdown([Report.model_validate(hostile)])
    assert cells(markdown) == [["Rule", shown], [shown, "pass"]]
    assert shown in compare(hostile).stdout


def test_causes_come_first_with_their_levels_and_stay_text():
    markdown = comparison_markdown(
        [made.report(made.HARMLESS, made.cause("STORE-flags", message=HOSTILE))]
    )
    inlines = [token for token in MarkdownIt().parse(markdown) if token.type == "inline"]
    verdict, worst, harmless = inlines[:3]
    assert "A learner is harmed, by 1 cause. 1 more is harmless." in verdict.content
    assert [part.type for part in worst.children] == ["text"]
    assert worst.children[0].content.startswith("MUST, new. Wrong data: [red]a|b</td>*c*")
    assert harmless.content.startswith("SHOULD, new. Harmless")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"target": ', "Expecting value"),
        ({"capacity": 3}, "unknown key 'capacity'"),
        (report("x", result("STORE-len", "fine")), "results.0.status"),
        (report("x", *[result("STORE-len", "passed")] * 2), "two results"),
        (report("x", spec_version="9.0"), "about spec 9.0"),
    ],
)
def test_a_bad_report_is_refused_by_name(compare, bad, cause):
    done = compare(FIRST, bad)
    assert (done.returncode, done.stdout) == (2, "")
    assert "1.json" in done.stderr
    assert cause in done.stderr


def test_a_report_on_the_first_spec_stands_beside_a_current_one(compare):
    old = Path(__file__).parents[1] / "conformance/report/spec_1.json"
    done = compare(old.read_text(), SECOND, options=["--markdown"])
    assert cells(done.stdout)[0] == ["Rule", "flashbax 0.1.3 (spec 1.0)", "mine.py:Adapter"]
    assert "- MUST, bug. Wrong data" in done.stdout


def test_a_missing_report_is_refused(replayspec):
    done = replayspec("compare", "absent.json")
    assert done.returncode == 2
    assert "absent.json: No such file" in done.stderr
