"""`replayspec compare`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from replayspec.spec.errors import ConfigError


def compare(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="REPORT...", help="Files from `replayspec check --json`."),
    ],
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    broken: Annotated[
        bool, typer.Option("--broken", help="Show only the rules that some target breaks.")
    ] = False,
) -> None:
    """Show reports side by side: each target's causes, and then a row for each rule."""
    from replayspec.conformance.report.comparison import comparison_markdown, show_comparison
    from replayspec.conformance.report.record import Report
    from replayspec.spec.rules.registry import SPEC_VERSION

    reports = []
    for file in files:
        try:
            reports.append(report := Report.from_file(file))
        except ConfigError as error:
            raise ConfigError(f"{error}\nGive a report from `replayspec check --json`.") from None
        if len({result.rule for result in report.results}) < len(report.results):
            raise ConfigError(f"{file}: a rule has two results. Write the report again.")
        versions = {report.spec_version, reports[0].spec_version}
        if len(versions) > 1 and not versions <= {"1.0", SPEC_VERSION}:  # These share their ids.
            raise ConfigError(
                f"{files[0]} is about spec {reports[0].spec_version}, and {file} about spec "
                f"{report.spec_version}. Write both with one release of replayspec."
            )
    if markdown:
        typer.echo(comparison_markdown(reports, broken=broken), nl=False)
    else:
        show_comparison(reports, Console(), broken=broken)
