"""The command's entry point."""

import signal
import sys

import typer

from replayspec.cli.bench import bench
from replayspec.cli.check import check
from replayspec.cli.compare import compare
from replayspec.cli.explain import explain
from replayspec.cli.export import export
from replayspec.cli.init import init
from replayspec.cli.inspect import inspect
from replayspec.cli.listing import list_all
from replayspec.spec.errors import ReplayError
from replayspec.spec.text import printable

app = typer.Typer(
    help="An executable specification of reinforcement-learning replay buffers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(check)
app.command()(compare)
app.command()(init)
app.command()(explain)
app.command()(export)
app.command("list")(list_all)
app.command()(inspect)
app.command()(bench)


def main() -> None:
    """Run the command. A call that cannot be carried out ends with its cause and status 2."""
    # As an exception, a termination stops the workers and removes their files too.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app(prog_name="replayspec")
    except ReplayError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
