"""The conformance results, from whichever `peers/TARGET/report.json` files exist."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from markup import code, fenced, plain, table

from replayspec.conformance.known import KnownFailure, KnownFailures
from replayspec.conformance.report import Counterexample, Report, Result
from replayspec.conformance.targets import TARGETS
from replayspec.conformance.views.comparison import comparison_markdown
from replayspec.conformance.views.failure import paragraphs
from replayspec.spec.rules.registry import GROUPS, RULES

PEERS = Path(__file__).resolve().parents[2] / "peers"
_KINDS = {"documented": "Documented by the library", "bug": "A bug, as we read it"}


@cache
def reports() -> dict[str, Report]:
    """Each target's report, by the name of its folder."""
    lists = sorted(PEERS.glob("*/known.toml"), key=lambda path: path.parent.name)
    paths = [path.with_name("report.json") for path in lists]
    return {path.parent.name: Report.model_validate_json(path.read_bytes()) for path in paths}


def summary() -> str:
    """A line for each target."""
    rows = []
    for name, report in reports().items():
        broken = [_entries(name, result) for result in report.results if result.counterexample]
        documented = Counter(all(e and e.kind == "documented" for e in each) for each in broken)
        unchecked = report.counts["unsupported"] + report.counts["not_exercised"]
        counts = report.counts["passed"], documented[True], documented[False], unchecked
        target = TARGETS[report.target]
        version = report.versions[target.distribution]
        link = f"[{name}]({name}.md)<br><small>{plain(target.summary)}</small>"
        rows.append([link, plain(version), *map(str, counts)])
    names = "Target", "Version", "Held", "Broken, as documented", "Broken otherwise", "Not checked"
    return table(names, rows)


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
            grid, legend = comparison_markdown(list(columns.values())).split("\n\n")
            head, divider, *lines = grid.splitlines()
            head = re.sub(r" (?=\d)", "<br>", head)  # Each version goes under its name.
            grid = "\n".join([head, divider, *(_linked(line, list(columns)) for line in lines)])
            parts += [f"### {group}", f'<div class="matrix" markdown>\n\n{grid}\n\n</div>']
            parts.append(f"<small>{legend.strip()}</small>")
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
    return f"| {' | '.join([label.replace(rule, code(rule)), *cells])} |"


def _page(name: str, report: Report) -> Iterator[str]:
    versions = ", ".join(f"{package} {version}" for package, version in report.versions.items())
    yield f"# {name}"
    yield (
        f"{plain(TARGETS[report.target].summary)}, against spec {report.spec_version}, with "
        f"{plain(versions)}. This page lists the rules that it breaks; "
        f"[the table](index.md) has those that hold, and says how to read both. "
        f"To get [the report](peers/{name}/report.json) again, in a clone:"
    )
    yield fenced(
        f"replayspec check {report.target} --effort {report.effort} --seed {report.seed} "
        f"--known peers/{name}/known.toml",
        "sh",
    )
    broken = [result for result in report.results if result.counterexample]
    for result in broken:
        yield f"## {result.rule} {{#{result.rule} .rule}}"
        statement = RULES[result.rule].statement
        yield f"{code(result.rule)} ({result.level}): {statement}\n{{.statement}}"
        for example, entry in zip(result.counterexamples, _entries(name, result), strict=True):
            yield from _failure(name, result.rule, example, entry)
    if not broken:
        yield "It breaks none."


def _entries(name: str, result: Result) -> list[KnownFailure | None]:
    """Each counterexample's narrowest entry in the list, which may be newer than the report."""
    entries = [entry for entry in _known(name) if entry.rule == result.rule]
    entries.sort(key=lambda entry: -len(entry.needs))
    return [
        next((entry for entry in entries if entry.needs <= set(example.needs)), None)
        for example in result.counterexamples
    ]


@cache
def _known(name: str) -> tuple[KnownFailure, ...]:
    path = PEERS / name / "known.toml"
    return KnownFailures.from_file(path).known if path.exists() else ()


def _failure(
    name: str, rule: str, example: Counterexample, entry: KnownFailure | None
) -> Iterator[str]:
    parts = dict(paragraphs(rule, example))
    yield '<div class="worked" markdown>'
    yield f"**{_KINDS[entry.kind]}.** {plain(entry.reason)}" if entry else "**Not yet explained.**"
    yield f"**Counterexample.** {plain(parts['Found'])}"
    lines = [f"{key.lower()}: {parts[key]}" for key in ("Allowed", "Actual") if key in parts]
    if witness := "\n".join([parts.get("History", ""), *lines]).strip():
        yield fenced(witness)
    if entry and entry.script:
        path = (PEERS / name / entry.script).resolve()
        script = fenced(path.read_text("utf-8"), "python")
        download = f"[Download {path.name}]({_address(path)})"
        yield _folded("A script that shows it with the library alone", f"{script}\n\n{download}")
    yield _folded("Replay it with replayspec", fenced(parts["Replay"], "python"))
    yield "</div>"


def _folded(title: str, content: str) -> str:
    opening = '<details markdown data-search-exclude="true">'
    return f"{opening}\n<summary>{title}</summary>\n\n{content}\n\n</details>"


def _address(path: Path) -> str:
    return path.relative_to(PEERS.parent).as_posix()
