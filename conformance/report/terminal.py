"""The report in a terminal: failures in full, then a tree shaped like the spec."""

from itertools import groupby

from rich.console import Console
from rich.rule import Rule as Divider
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from replayspec.conformance.report.failure import now_passing_text, paragraphs
from replayspec.conformance.report.record import Counterexample, Report, Result, Status
from replayspec.spec.features import IMPLIED
from replayspec.spec.rules.registry import RULES
from replayspec.spec.text import printable

_FAILURES_IN_FULL = 6
STYLES: dict[Status, str] = {
    "passed": "green",
    "failed": "bold red",
    "known": "magenta",
    "unsupported": "dim",
    "not_exercised": "yellow",
}


def show_report(report: Report, console: Console, *, verbose: bool = False) -> None:
    """Print a report. Rules that passed or do not apply are only counted, unless `verbose`."""
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    console.print(Text(printable(report.target), "bold"), end=" ")
    console.print(
        Text(f"against spec {report.spec_version}, seed {report.seed}, {report.effort} effort")
    )
    console.print(Text(printable(versions), "dim"))
    failures = [
        (result, example)
        for result in report.results
        for example in result.counterexamples
        if not example.known
    ]
    # One fault can break many rules. Those that need the least to show are nearest its cause.
    failures.sort(key=lambda pair: (pair[0].level, len(pair[1].needs), pair[1].steps))
    shown = failures if verbose else failures[:_FAILURES_IN_FULL]
    for result, example in shown:
        _show_failure(result, example, console)
    if hidden := len(failures) - len(shown):
        more = f"{hidden} more in the tree below may share a cause with these. --verbose tells all."
        console.print(Text(f"\n{more}", "yellow"))
    console.print()
    console.print(_tree(report, verbose))
    console.print()
    # A feature that builds on another goes without saying.
    if undeclared := [
        each for each in report.undeclared if IMPLIED.get(each) not in report.undeclared
    ]:
        console.print(Text(f"Not declared, so not checked: {', '.join(undeclared)}.", "dim"))
    if report.conforms and report.effort == "quick":
        console.print(Text("Quick effort misses rare faults, and small errors of chance.", "dim"))
    console.print(_verdict(report))


def _verdict(report: Report) -> Text:
    verdict = ("Conforms", "bold green") if report.conforms else ("Does not conform", "bold red")
    if report.is_empty:
        verdict = ("Nothing was checked", "bold yellow")
    gone = sum(len(result.now_passing) for result in report.results)
    ending = f". Known failures that no longer occur: {gone}." if gone else "."
    return Text.assemble(verdict, ": ", _tally(list(report.results)), ending)


def _show_failure(result: Result, example: Counterexample, console: Console) -> None:
    console.print()
    title = Text(f"{result.rule} ({result.level})", STYLES["failed"])
    console.print(Divider(title, align="left", style="red"))
    parts = dict(paragraphs(result.rule, example))
    script = parts.pop("Replay")
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in parts.items():
        table.add_row(label, Text(text))
    console.print(table)
    # Unindented and unwrapped, so that it can be pasted.
    console.print(Text(f"\n# Replay it:\n{script}", "cyan"), soft_wrap=True)


def _tree(report: Report, verbose: bool) -> Tree:
    tree = Tree("", hide_root=True, guide_style="dim")
    for group, members in groupby(report.results, key=lambda result: RULES[result.rule].group):
        results = list(members)
        branch = tree.add(Text.assemble((f"{group:<9}", "bold"), _tally(results)))
        for result in results:
            if verbose or result.status not in ("passed", "unsupported"):
                level = " (SHOULD)" if result.level == "SHOULD" else ""
                line = Text.assemble(_status(result.status), f" {result.rule}{level}")
                message = " ".join(printable(result.message).split())
                branch.add(line.append(f": {message}" if message else "", "dim"))
            if result.now_passing:
                branch.add(Text(f"{result.rule}: {now_passing_text(result)}", "yellow"))
    return tree


def _status(status: Status, prefix: str = "") -> Text:
    return Text(prefix + status.replace("_", " "), STYLES[status])


def _tally(results: list[Result]) -> Text:
    counts = {status: sum(result.status == status for result in results) for status in STYLES}
    return Text(", ").join(_status(s, f"{count} ") for s, count in counts.items() if count)
