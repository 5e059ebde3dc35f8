"""A cause in words: the same account in the terminal, in JUnit, in pytest and on the site."""

import re
from collections.abc import Iterable, Iterator
from textwrap import indent

from rich.console import Console
from rich.rule import Rule as Divider
from rich.table import Table
from rich.text import Text

from replayspec.conformance.report.record import Cause
from replayspec.spec.rules.registry import RULES
from replayspec.spec.text import printable

KINDS = {"documented": "documented by the library", "bug": "a bug"}
_AT_REALISTIC_SIZE = {
    True: "Also seen in a buffer of about 1,000 steps.",
    False: "Not seen in a buffer of about 1,000 steps, where it may only be rarer.",
    None: "",
}
_LABEL_WIDTH = len("Drawn target  ")
_NARROWEST = 20
_MARKER = re.compile(r" *\^+ *")


def effect_of(cause: Cause) -> str:
    """What a cause does to the learner, as a heading."""
    return "Harmless" if cause.effect == "none" else cause.effect.capitalize()


def style_of(cause: Cause) -> str:
    """The colour of a cause's heading."""
    return "magenta" if cause.known else "bold red" if cause.level == "MUST" else "yellow"


def one_line(text: str) -> str:
    """Foreign text on one line."""
    return " ".join(printable(text).split())


def paragraphs(cause: Cause) -> dict[str, str]:
    """The parts of the account, by label. A part that the cause lacks is left out."""
    found, worked, entry = cause.counterexample, cause.example, cause.known
    rule = RULES.get(cause.rules[0])
    parts = {
        "Found": cause.message,
        "Hint": cause.hint,
        "Known": f"As {KINDS[entry.kind]}: {entry.reason}" if entry else "",
        "Needs": ", ".join(found.needs),
        "Size": _size(cause),
        "History": found.picture,
        "Row": found.message if found.message not in cause.message else "",
        "Allowed": found.allowed,
        "Actual": found.actual,
        "True target": found.true_target,
        "Drawn target": found.drawn_target,
        "Example": f"{worked.title} ({worked.rule})\n{worked.calls}" if worked else "",
        "Should give": worked.expected if worked else "",
        "Gives": worked.actual if worked else "",
        "Breaks": f"{rule.id}: {rule.statement}" if rule else cause.rules[0],
        "Also breaks": ", ".join(cause.rules[1:]),
        "Replay": found.script,
    }
    return {label: printable(text).rstrip() for label, text in parts.items() if text}


def causes_text(causes: Iterable[Cause]) -> str:
    """The account of each cause, in plain text."""
    return "\n\n".join(
        "\n".join([f"{effect_of(cause)} ({cause.level})", *_labelled(cause)]) for cause in causes
    )


def show_cause(cause: Cause, console: Console, number: int | None = None) -> None:
    """Print the account, under a heading with the cause's number in the report."""
    title = Text(f"{number}. " if number else "", style_of(cause))
    title.append(f"{effect_of(cause)} ({cause.level})")
    console.print()
    console.print(Divider(title, align="left", style="dim"))
    parts = paragraphs(cause)
    script = parts.pop("Replay", "")
    if "History" in parts:
        parts["History"] = folded(parts["History"], console.width - _LABEL_WIDTH)
    table = Table.grid()
    table.add_column(style="bold", no_wrap=True, width=_LABEL_WIDTH)
    table.add_column(overflow="fold")
    for label, text in parts.items():
        table.add_row(label, Text(text))
    console.print(table)
    if script:  # Unindented and unwrapped, so that it can be pasted.
        console.print(Text(f"\n# Replay it:\n{script}", "cyan"), soft_wrap=True)


def folded(picture: str, width: int) -> str:
    """A picture within `width` columns, with each marker still under what it points at."""
    width, lines, result = max(width, _NARROWEST), picture.splitlines(), []
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        if _MARKER.fullmatch(line):
            continue
        marker = below if _MARKER.fullmatch(below) else ""
        while len(line) > width:
            space = line.rfind(" ", width // 2, width + 1)
            cut = space + 1 if space > 0 else width
            result += [line[:cut], marker[:cut]]
            line, marker = f"  {line[cut:]}", f"  {marker[cut:]}"
        result += [line, marker]
    return "\n".join(line.rstrip() for line in result if line.strip())


def _size(cause: Cause) -> str:
    steps = cause.counterexample.steps
    shown = f"Shown in {steps:,} step{'s' * (steps != 1)}." if steps else ""
    return f"{shown} {_AT_REALISTIC_SIZE[cause.at_realistic_size]}".strip()


def _labelled(cause: Cause) -> Iterator[str]:
    for label, text in paragraphs(cause).items():
        yield f"{label}:\n{indent(text, '    ')}" if "\n" in text else f"{label}: {text}"
