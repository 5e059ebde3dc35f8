"""`replayspec list`."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from replayspec.spec.text import printable


def list_all() -> None:
    """Name the built-in targets, a profile's features, axes and pins, and the rules."""
    from replayspec.cli.glossary import glossary
    from replayspec.conformance.targets import target_names
    from replayspec.spec.features import FEATURES
    from replayspec.spec.rules.registry import RULES

    rules = {
        rule.id: " ".join([rule.level, *(f"[{feature}]" for feature in rule.features)])
        for rule in RULES.values()
    }
    console = Console()
    words = glossary()
    sections = {
        "Targets": target_names(),
        "Features": FEATURES,
        "Axes": {name: entry["Values"] for name, entry in words["axes"].items()},
        "Pins": dict.fromkeys(words["pins"], ""),
        "Rules": rules,
    }
    for title, rows in sections.items():
        table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        table.add_column(style="cyan", no_wrap=True)
        for name, text in rows.items():
            table.add_row(Text(printable(name)), Text(printable(text)))
        console.print(Text(title, "bold"), table, "", sep="\n")
    console.print("`replayspec explain NAME` explains a feature, an axis, a pin or a rule.")
