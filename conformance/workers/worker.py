"""A worker process: it imports a target, and answers pickled requests on its standard streams."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from replayspec.conformance.kit.guard import Guard, Overdue
from replayspec.conformance.targets import load_target
from replayspec.conformance.workers.heartbeat import Heartbeat
from replayspec.conformance.workers.service import STARTUP_SECONDS, Host
from replayspec.spec.errors import ReplayError

_GRACE_SECONDS = 1.0


class TimedGuard(Guard):
    """Interrupts a hang in Python code, which spares a restart. The engine kills any other."""

    def __init__(self, heartbeat: Heartbeat) -> None:
        super().__init__()
        self.slowest = 0.0
        """The longest that a call has taken without being overdue."""
        self._heartbeat = heartbeat
        self._began, self._method = 0.0, ""
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        raise Overdue

    def _begin(self, method: str) -> None:
        self._began, self._method = time.monotonic(), method
        self._heartbeat.write(self._began + self.seconds + _GRACE_SECONDS, self.position, method)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, self.seconds)

    def _end(self) -> None:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 0)
        self._heartbeat.write(0, self.position, self._method)
        if (taken := time.monotonic() - self._began) < self.seconds:
            self.slowest = max(self.slowest, taken)


def serve(target: str, heartbeat: Heartbeat) -> None:
    """Answer requests until the engine closes the pipe."""
    # The backend may print or read, so the pipes move out of its way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    sys.dont_write_bytecode = True  # No __pycache__ appears beside the user's adapter.

    guard, host = TimedGuard(heartbeat), None
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        reply: Any
        try:
            if host is None:
                heartbeat.write(time.monotonic() + STARTUP_SECONDS, 0, "import")
                host = Host(load_target(target), guard)
                heartbeat.write(0, 0, "import")
            reply = getattr(host, method)(*arguments)
        except ReplayError as error:
            reply = error
        except Exception:
            reply = RuntimeError(f"replayspec itself failed:\n{traceback.format_exc()}")
        pickle.dump((reply, guard.slowest), replies)
        replies.flush()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    serve(sys.argv[1], Heartbeat(Path(sys.argv[2])))
