"""The parent's end of one worker process, for `check` and `bench` alike."""

import contextlib
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from replayspec.conformance.kit.guard import Casualty, Mishap
from replayspec.conformance.workers.heartbeat import Beat, Heartbeat

_POLL_SECONDS = 0.1
# Workers already fill the cores, and thread pools only slow such small batches down.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# The worker must find every module where its parent does, replayspec first of all.
_START = """\
import json, sys
sys.path[:], arguments = json.loads(sys.argv[1])
from replayspec.conformance.workers.worker import serve
serve(*arguments)
"""


class WorkerLost(Exception):
    """A worker died, or was killed, during a request."""

    def __init__(self, casualty: Casualty) -> None:
        super().__init__(f"{casualty.method} {casualty.detail}")
        self.casualty = casualty


class Process:
    """A worker that keeps its files in `folder`. Once lost or closed, it is not used again.

    Args:
        target: The name of the backend that it loads.
        folder: An empty folder, which the caller removes.
        service: The class, as `module:name`, that is made there from the factory and a guard.
        defaults: Environment variables that it gets unless the user has set them.
    """

    def __init__(
        self,
        target: str,
        folder: Path,
        service: str = "replayspec.conformance.workers.service:Host",
        defaults: Mapping[str, str] = _ONE_THREAD,
    ) -> None:
        self.slowest = 0.0
        """The longest that a call to the backend has taken in it."""
        self._log = folder / "output"
        self._heartbeat = Heartbeat(folder / "heartbeat")
        paths = [os.path.abspath(path) for path in sys.path if isinstance(path, str)]
        settings = json.dumps([paths, [service, target, str(folder)]])
        self._command = [sys.executable, "-P", "-c", _START, settings]
        # What a killed worker leaves behind goes with the folder.
        self._environment = {**defaults, **os.environ, "PYTHONHASHSEED": "0", "TMPDIR": str(folder)}
        self._lock = threading.Lock()  # Another thread may kill it while it restarts.
        self._is_killed = False
        self._is_fresh = True
        self._start()

    def request(
        self, method: str, *arguments: Any, watch: Callable[[Beat], object] = lambda beat: None
    ) -> Any:
        """Call a method of the worker's service. `watch` hears its beat while it works."""
        while True:
            was_fresh, self._is_fresh = self._is_fresh, False
            self._send((method, arguments))
            reply, slowest, has_leaked = self._receive(watch)
            self.slowest = max(self.slowest, slowest)
            if has_leaked:
                self._restart()
            # What earlier backends leaked may have spoilt this reply, so it is asked for again.
            if was_fresh or not has_leaked:
                break
        if isinstance(reply, Exception):
            raise reply
        return reply

    def kill(self) -> None:
        """End the worker, and whatever it started."""
        with self._lock:
            self._is_killed = True
            self._end()

    def close(self) -> None:
        """Kill the worker and release its files."""
        self.kill()
        self._heartbeat.close()
        self._close_requests()

    def _start(self) -> None:
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self._environment,
                start_new_session=True,
            )
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        pipes = self._child.stdout, self._replies
        threading.Thread(target=_listen, args=pipes, daemon=True).start()

    def _restart(self) -> None:
        with self._lock:
            if not self._is_killed:
                self._end()
                self._close_requests()
                self._start()
                self._is_fresh = True

    def _end(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._child.kill()
            else:
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def _close_requests(self) -> None:
        if self._child.stdin:
            with contextlib.suppress(OSError):
                self._child.stdin.close()

    def _send(self, request: object) -> None:
        if self._child.stdin:
            with contextlib.suppress(OSError):  # A dead worker is noticed by its silence.
                pickle.dump(request, self._child.stdin)
                self._child.stdin.flush()

    def _receive(self, watch: Callable[[Beat], object]) -> Any:
        message = None
        # A dead worker's pipe stays open for as long as a process that it forked lives.
        while self._child.poll() is None:
            try:
                message = self._replies.get(timeout=_POLL_SECONDS)
                break
            except queue.Empty:
                beat = self._heartbeat.read()
                # Read twice, so that a beat caught half written condemns nobody.
                if 0 < beat.deadline < time.monotonic() and beat == self._heartbeat.read():
                    raise self._lost("hang", "did not return in time") from None
                watch(beat)
        if message is None:
            raise self._lost("crash", f"ended the interpreter ({self._last_words()})")
        return message

    def _last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=5)
        status = self._child.returncode or 0
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - 300))
            lines = log.read().decode(errors="replace").strip().splitlines()
        return f"{ending}; its last output: {lines[-1]}" if lines else str(ending)

    def _lost(self, mishap: Mishap, detail: str) -> WorkerLost:
        beat = self._heartbeat.read()
        return WorkerLost(Casualty(beat.position, beat.method, mishap, detail))


def _listen(pipe: IO[bytes], replies: queue.SimpleQueue[Any]) -> None:
    try:
        with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                replies.put(pickle.load(pipe))
    finally:
        replies.put(None)
