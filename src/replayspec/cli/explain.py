"""`replayspec explain`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console, Group
from rich.rule import Rule as Divider
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from replayspec.spec.rules.rule import Rule


def explain(
    rule: Annotated[
        str, typer.Argument(help="An id such as HER-future, a group, or a pattern such as 'HER-*'.")
    ],
) -> None:
    """Show a rule: what it requires, why, its worked examples, and how it usually goes wrong."""
    from replayspec.spec.rules.registry import select_rules

    console = Console()
    for each in select_rules([rule]):
        console.print(Divider(Text(f"{each.id} ({each.level})", "bold"), align="left"))
        console.print(_record(each))


def _record(rule: "Rule") -> Table:
    from replayspec.spec.rules import notation

    record = Table.grid(padding=(0, 2))
    record.add_column(style="bold", no_wrap=True)
    record.add_column(overflow="fold")
    record.add_row("Rule", Text(rule.statement))
    record.add_row("Why", Text(rule.why))
    if conditions := notation.conditions(rule):
        record.add_row("Needs", Text(", ".join(conditions)))
    record.add_row("Likely cause", Text(rule.hint))
    if rule.reports:
        record.add_row("Reports", Text("\n".join([notation.REPORTS_CAVEAT, *rule.reports])))
    for example in rule.examples:
        names, rows = notation.table(example)
        expected = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for name in names:
            expected.add_column(Text(name), overflow="fold")
        for row in rows:
            expected.add_row(*map(Text, row))
        script = Text("\n".join(notation.script(example)), "cyan")
        record.add_row()
        record.add_row("Example", Group(Text(example.title), script, "", expected))
    record.add_row()
    return record
