"""Running a script as `python` would, under an audit."""

import builtins
import os
import runpy
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType

from replayspec.conformance.audit.attach import discovery, hooks
from replayspec.conformance.audit.session import Session


class _Enough(BaseException):
    """The run has taken its steps. The script's own `except Exception` lets this through."""


class Run:
    """One run of a script."""

    def __init__(self, session: Session, batches: Sequence[str], steps: int | None) -> None:
        self._session, self._unfound, self._steps = session, list(batches), steps
        self._discovers = not batches
        self._calls, self._next_search, self._names = 0, 1, (0, 0)

    def execute(self, program: str, is_module: bool, arguments: Sequence[str]) -> bool:
        """Run it to its end, and say whether it did not fail."""
        _spare_children_our_handlers()
        discovery.hook_envs()
        if self._discovers:
            discovery.hook_random()
        hooks.go_live(hooks.Live(self._session, self._after_env_call))
        failure = ""
        try:
            _run_as_main(program, is_module, arguments)
            threading._shutdown()  # type: ignore[attr-defined]  # Python waits for threads too.
        except BaseException as error:
            if os.getpid() != self._session.pid:
                raise
            failure = self._ending(error)
        hooks.go_live(None)
        if os.getpid() != self._session.pid:
            sys.exit()  # The script forked, and this child has come to its end.
        notes = [f"--batches {each} was not found." for each in self._unfound]
        self._session.notes += [*notes, failure] if failure else notes
        return not failure

    def _ending(self, error: BaseException) -> str:
        """How the script failed, if it did."""
        if isinstance(error, _Enough | KeyboardInterrupt):
            self._session.notes.append(f"The run was stopped after {self._session.steps:,} steps.")
            return ""
        if isinstance(error, SystemExit):
            if error.code is not None and not isinstance(error.code, int):
                print(error.code, file=sys.stderr)
            if error.code == 128 + signal.SIGINT:  # How Typer and others pass on a Ctrl-C.
                return self._ending(KeyboardInterrupt())
            return f"The script exited with {error.code!r}." if error.code else ""
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == __file__:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return f"The script failed with {type(error).__name__}."

    def _after_env_call(self) -> None:
        self._calls += 1
        if self._calls >= self._next_search:
            self._next_search *= 8
            self._search()
        if self._steps is not None and self._session.steps >= self._steps:
            raise _Enough

    def _search(self) -> None:
        """Classes mostly exist before the first reset. Look again if there may be new ones."""
        has_batches = any(s.drawn and s.is_certain for s in self._session.samplers.values())
        names = len(sys.modules), len(vars(sys.modules["__main__"]))
        is_due = names != self._names or (self._calls > 100 and not has_batches)
        self._names = names
        try:
            self._unfound = [each for each in self._unfound if not discovery.hook_named(each)]
            if self._discovers and is_due and not (has_batches and self._calls > 1000):
                discovery.hook_buffers()
        except Exception as error:
            self._session.trouble("The search for buffers failed", error)


def _spare_children_our_handlers() -> None:
    """The command turns a request to stop into a report. A forked child must simply stop."""
    ours = {number: signal.getsignal(number) for number in signal.valid_signals()}

    def restore() -> None:
        for number, handler in ours.items():
            if isinstance(handler, FunctionType) and signal.getsignal(number) is handler:
                signal.signal(number, signal.SIG_DFL)

    os.register_at_fork(after_in_child=restore)


def _run_as_main(program: str, is_module: bool, arguments: Sequence[str]) -> None:
    """The module stays `__main__` afterwards, for threads and exit handlers."""
    sys.argv = [program, *arguments]
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if is_module else str(Path(program).resolve().parent)
    if is_module:
        runpy._run_module_as_main(program)  # type: ignore[attr-defined]
        return
    main.__file__ = os.path.abspath(program)
    main.__loader__ = SourceFileLoader("__main__", main.__file__)
    exec(compile(Path(program).read_bytes(), main.__file__, "exec", dont_inherit=True), vars(main))
