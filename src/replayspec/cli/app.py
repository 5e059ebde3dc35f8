"""The command's entry point."""

import signal
import sys
import traceback

import typer

from replayspec.cli.audit import SETTINGS, audit
from replayspec.cli.bench import bench
from replayspec.cli.check import check
from replayspec.cli.compare import compare
from replayspec.cli.explain import explain
from replayspec.cli.export import export
from replayspec.cli.init import init
from replayspec.cli.inspect import inspect
from replayspec.cli.listing import list_all
from replayspec.cli.streams import guarded_streams
from replayspec.spec.errors import ReplayError
from replayspec.spec.text import printable

_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]

app = typer.Typer(
    help="An executable specification of reinforcement-learning replay buffers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings=SETTINGS)(audit)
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
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # Under `nohup`, a hangup stays ignored.
            signal.signal(number, _stop)
    try:
        with guarded_streams():
            app(prog_name="replayspec")
    except ReplayError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(2)  # Python's own status, 1, would read as a verdict.


def _stop(number: int, frame: object) -> None:
    """As an exception, a signal stops the workers and removes their files too."""
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # A closing terminal sends two.
    sys.exit(128 + number)
