"""The engine's end of one worker process."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any

from replayspec.conformance.kit.guard import Casualty, Mishap
from replayspec.conformance.workers.heartbeat import Heartbeat

_POLL_SECONDS = 0.1
# Workers already fill the cores, and thread pools only slow such small batches down.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class WorkerLost(Exception):
    """A worker died, or was killed, during a request."""

    def __init__(self, casualty: Casualty) -> None:
        super().__init__(f"{casualty.method} {casualty.detail}")
        self.casualty = casualty


class Process:
    """A worker that keeps its files in `folder`. Once lost or closed, it is not used again."""

    def __init__(self, target: str, folder: Path) -> None:
        self.slowest = 0.0
        """The longest that a call to the backend has taken in it."""
        self._log = folder / "output"
        self._heartbeat = Heartbeat(folder / "heartbeat")
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        inherited = {
            "PYTHONPATH": os.pathsep.join(path or os.curdir for path in sys.path),
            "PYTHONHASHSEED": "0",
            "TMPDIR": str(folder),  # What a killed worker leaves behind goes with the folder.
        }
        module = "replayspec.conformance.workers.worker"
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", module, target, str(folder / "heartbeat")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**_ONE_THREAD, **os.environ, **inherited},
                start_new_session=True,
            )
        threading.Thread(target=self._listen, args=[self._child.stdout], daemon=True).start()

    def request(self, method: str, *arguments: Any) -> Any:
        """Call a method of the worker's `Host`."""
        if self._child.stdin:
            with contextlib.suppress(OSError):  # A dead worker is noticed below.
                pickle.dump((method, arguments), self._child.stdin)
                self._child.stdin.flush()
        while True:
            try:
                message = self._replies.get(timeout=_POLL_SECONDS)
                break
            except queue.Empty:
                beat = self._heartbeat.read()
                # Read twice, so that a beat caught half written condemns nobody.
                if 0 < beat.deadline < time.monotonic() and beat == self._heartbeat.read():
                    raise self._lost("hang", "did not return in time") from None
        if message is None:
            raise self._lost("crash", f"ended the interpreter ({self._last_words()})")
        reply, self.slowest = message
        if isinstance(reply, Exception):
            raise reply
        return reply

    def kill(self) -> None:
        """End the worker, and whatever it started."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._child.kill()
            else:
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def close(self) -> None:
        """Kill the worker and release its files."""
        self.kill()
        self._heartbeat.close()
        if self._child.stdin:
            with contextlib.suppress(OSError):
                self._child.stdin.close()

    def _listen(self, replies: IO[bytes]) -> None:
        try:
            with replies, contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._replies.put(pickle.load(replies))
        finally:
            self._replies.put(None)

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
