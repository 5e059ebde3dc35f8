"""`replayspec list`."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from replayspec.spec.text import printable


def list_all() -> None:
    """Show the targets that are known by name, the features, and the rules."""
    from replayspec.conformance.targets import target_names
    from replayspec.spec.features import FEATURES
    from replayspec.spec.rules.registry import RULES

    rules = {
        rule.id: " ".join([rule.level, *(f"[{feature}]" for feature in rule.features)])
        for rule in RULES.values()
    }
    console = Console()
    for title, rows in (("Targets", target_names()), ("Features", FEATURES), ("Rules", rules)):
        table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        table.add_column(style="cyan", no_wrap=True)
        for name, text in rows.items():
            table.add_row(Text(printable(name)), Text(printable(text)))
        console.print(Text(title, "bold"), table, "", sep="\n")
