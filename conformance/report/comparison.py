"""Several reports as one table of rule by target, for the terminal or in Markdown."""

import re
from collections.abc import Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from replayspec.conformance.report.record import Report, Result
from replayspec.conformance.targets import TARGETS
from replayspec.spec.rules.registry import RULES
from replayspec.spec.text import printable

# Each mark's style and meaning.
_MARKS = {
    "pass": ("green", "the rule held"),
    "FAIL": ("bold red", "a failure that is not listed as known"),
    "bug": ("red", "a known failure"),
    "doc": ("magenta", "a known failure that the library documents"),
    "-": ("dim", "unsupported"),
    "?": ("yellow", "its situation never came up"),
    ".": ("dim", "left out of that run"),
}
_BROKEN = {"FAIL", "bug", "doc"}
_UNLIMITED = 100_000
# Whatever could mean something in Markdown or HTML. An underscore within a word cannot.
_MARKUP = re.compile(r"[^\w ,.;/()'=?+-]|(?<![^\W_])_|_(?![^\W_])")


def show_comparison(reports: Sequence[Report], console: Console, *, broken: bool = False) -> None:
    """Print the table. With `broken`, it has only the rules that some target breaks."""
    rows = _rows(reports, broken)
    table = Table("Rule", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for report in reports:
        table.add_column(Text(_heading(report).replace(" ", "\n").replace("-", "\n-")))
    for _, group in groupby(rows, key=lambda rule: rule.partition("-")[0]):
        for rule in group:
            table.add_row(Text(rule), *(Text(mark, _MARKS[mark][0]) for mark in rows[rule]))
        table.add_section()
    # Squeezed into a narrow terminal, names would be cut off. Long lines lose nothing.
    table.width = console.measure(table, options=console.options.update_width(_UNLIMITED)).maximum
    console.print(table, crop=False)
    console.print(Text(_legend(rows)))


def comparison_markdown(reports: Sequence[Report], *, broken: bool = False) -> str:
    """The same table and its legend."""
    rows = _rows(reports, broken)
    lines = [
        ["Rule", *(_escaped(_heading(report)) for report in reports)],
        ["---", *[":-:"] * len(reports)],
        *(
            [_escaped(rule), *(f"**{mark}**" if mark in _BROKEN else mark for mark in marks)]
            for rule, marks in rows.items()
        ),
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines) + f"\n{_legend(rows)}\n"


def _rows(reports: Sequence[Report], broken: bool) -> dict[str, list[str]]:
    """The marks of each rule, in the spec's order. Rules that we do not know come last."""
    columns = [{result.rule: result for result in report.results} for report in reports]
    judged = {rule: result for column in columns for rule, result in column.items()}
    rows = {}
    for rule in dict.fromkeys([*(rule for rule in RULES if rule in judged), *judged]):
        marks = [_mark(column.get(rule)) for column in columns]
        if not broken or _BROKEN.intersection(marks):
            rows[_one_line(rule) + " (SHOULD)" * (judged[rule].level == "SHOULD")] = marks
    return rows


def _mark(result: Result | None) -> str:
    if result is None:
        return "."
    kinds = {example.known.kind for example in result.counterexamples if example.known}
    known = "doc" if kinds == {"documented"} else "bug"
    marks = {"passed": "pass", "failed": "FAIL", "unsupported": "-", "not_exercised": "?"}
    return marks.get(result.status, known)


def _heading(report: Report) -> str:
    target = TARGETS.get(report.target)
    version = report.versions.get(target.distribution, "") if target else ""
    return _one_line(f"{report.target} {version}").strip()


def _legend(rows: dict[str, list[str]]) -> str:
    used = {mark for marks in rows.values() for mark in marks}
    meanings = [f'"{mark}": {meaning}' for mark, (_, meaning) in _MARKS.items() if mark in used]
    return f"{'; '.join(meanings)}." if meanings else "No rule is broken."


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _escaped(text: str) -> str:
    # Unlike backslashes, character references mean the same in every dialect of Markdown.
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", text)
