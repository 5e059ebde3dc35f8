"""The conformance results, from whichever `peers/TARGET/report.json` files exist."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from markup import badge, code, fenced, plain, styled, table

from replayspec.conformance.report.comparison import comparison_markdown
from replayspec.conformance.report.failure import paragraphs
from replayspec.conformance.report.record import Counterexample, Report
from replayspec.conformance.targets import TARGETS
from replayspec.spec.rules.registry import GROUPS, RULES

PEERS = Path(__file__).resolve().parents[2] / "peers"
_KINDS = {"documented": "Documented by the library", "bug": "A bug, as we read it"}


@cache
def reports() -> dict[str, Report]:
    """Each target's report, by the name of its folder."""
    paths = sorted(PEERS.glob("*/report.json"), key=lambda path: path.parent.name)
    return {path.parent.name: Report.from_file(path) for path in paths}


def summary() -> str:
    """A line for each target."""
    rows = []
    for name, report in reports().items():
        documented = Counter(
            all(each.known and each.known.kind == "documented" for each in result.counterexamples)
            for result in report.results
            if result.counterexample
        )
        unchecked = report.counts["unsupported"] + report.counts["not_exercised"]
        counts = report.counts["passed"], documented[True], documented[False], unchecked
        rows.append([f"[{name}]({name}.md)<br><small>{_title(report)}</small>", *map(str, counts)])
    return table(["Target", "pass", "doc", "bug", "Not checked"], rows)


def matrix() -> str:
    """The table of `replayspec compare`, group by group, with each failure linked."""
    parts = []
    for group in GROUPS:
        columns = {}
        for name, report in reports().items():
            results = tuple(each for each in report.results if RULES[each.rule].group == group)
            if any(result.status != "unsupported" for result in results):
                columns[name] = report.model_copy(update={"results": results})
        if columns:
            grid, _legend = comparison_markdown(list(columns.values())).split("\n\n")
            head, divider, *lines = grid.splitlines()
            head = re.sub(r" (?=\d)|(?=-)", "<br>", head)  # Name, variant and version, stacked.
            grid = "\n".join([head, divider, *(_linked(line, list(columns)) for line in lines)])
            parts += [f"### {group}", styled("matrix", grid)]
    return "\n\n".join(parts)


def files() -> dict[str, str]:
    """A page for each target, with its report and its scripts beside it."""
    generated = {}
    for name, report in reports().items():
        generated[f"results/{name}.md"] = "\n\n".join(_page(name, report))
    for path in [*PEERS.glob("*/*.py"), *PEERS.glob("*/report.json")]:
        generated[f"results/{_address(path)}"] = path.read_text("utf-8")
    return generated


def _linked(line: str, names: list[str]) -> str:
    label, *marks = line.strip("| ").split(" | ")
    rule = label.split()[0]
    cells = [
        re.sub(r"\*\*(\w+)\*\*", rf"[\1]({name}.md#{rule}){{.\1}}", mark)
        for name, mark in zip(names, marks, strict=True)
    ]
    label = label.replace(rule, code(rule)).replace(" ", "<br>")
    return f"| {' | '.join([label, *cells])} |"


def _title(report: Report) -> str:
    target = TARGETS[report.target]
    return plain(f"{target.summary} ({report.versions[target.distribution]})")


def _page(name: str, report: Report) -> Iterator[str]:
    versions = ", ".join(f"{package} {version}" for package, version in report.versions.items())
    yield f"# {name}"
    yield (
        f"{_title(report)}, against spec {report.spec_version}. This page lists the rules that it "
        "breaks. [The overview](index.md) has those that hold, and says how to read both. "
        f"[The report](peers/{name}/report.json) was made with {plain(versions)}, by:"
    )
    yield fenced(
        f"replayspec check {report.target} --effort {report.effort} --seed {report.seed} \\\n"
        f"    --known peers/{name}/known.toml",
        "sh",
    )
    broken = [result for result in report.results if result.counterexample]
    for result in broken:
        rule = RULES[result.rule]
        yield f"## {rule.id} {{#{rule.id} .rule}}"
        link = f"[in the spec](../spec/{rule.group.lower()}.md#{rule.id})"
        yield f"{badge(rule.level)} {link}\n{{.conditions}}"
        yield f"{rule.statement}\n{{.statement}}"
        for example in result.counterexamples:
            yield styled("worked", *_failure(name, rule.id, example))
    if not broken:
        yield "It breaks none."


def _failure(name: str, rule: str, example: Counterexample) -> Iterator[str]:
    parts, entry = dict(paragraphs(rule, example)), example.known
    yield f"**{_KINDS[entry.kind]}.** {plain(entry.reason)}" if entry else "**Not yet explained.**"
    yield f"**Counterexample.** {plain(parts['Found'])}"
    lines = [f"{key.lower()}: {parts[key]}" for key in ("Allowed", "Actual") if key in parts]
    if witness := "\n".join([parts.get("History", ""), *lines]).strip():
        yield fenced(witness, "{.text .no-copy}")
    if entry and entry.script:
        path = (PEERS / name / entry.script).resolve()
        script = fenced(path.read_text("utf-8"), "python")
        download = f"[Download {path.name}]({_address(path)})"
        yield _folded("Show it with the library alone", f"{script}\n\n{download}")
    yield _folded("Replay it with replayspec", fenced(parts["Replay"], "python"))


def _folded(title: str, content: str) -> str:
    opening = '<details markdown data-search-exclude="true">'
    return f"{opening}\n<summary>{title}</summary>\n\n{content}\n\n</details>"


def _address(path: Path) -> str:
    return path.relative_to(PEERS.parent).as_posix()
