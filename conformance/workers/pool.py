"""Where trials run: in the caller's process, or in workers that can be lost and replaced."""

import os
import queue
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeAlias, TypeVar

from replayspec.conformance.kit.case import Case
from replayspec.conformance.kit.guard import Guard
from replayspec.conformance.kit.subject import Campaign, Subject
from replayspec.conformance.kit.verdict import Verdict
from replayspec.conformance.report.record import FailedExample
from replayspec.conformance.workers.process import Process, WorkerLost
from replayspec.conformance.workers.service import Host
from replayspec.spec.errors import AdapterError
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory
from replayspec.spec.rules.rule import Example, Rule

Item = TypeVar("Item")
Result = TypeVar("Result")
Given = ParamSpec("Given")
Request: TypeAlias = Callable[Concatenate[Host, Given], Result]
"""A method of `Host`."""
_MAX_WORKERS = 4
_SALVAGE_TRIES = 3


class Runner:
    """Runs everything in this process, where a hang or a crash cannot be survived."""

    slowest = 0.0
    """The longest that a call to the backend has taken."""

    def __init__(self, factory: Factory) -> None:
        self._host = Host(factory, Guard())

    def profile(self) -> Profile:
        """What the target declares."""
        return self._call(Host.profile)

    def absence(self, subject: Subject) -> str | None:
        """Why the target is not that kind of subject, if it is not."""
        return self._call(Host.absence, subject)

    def generate(self, campaign: Campaign, seed: int) -> list[Case]:
        """The cases of one campaign."""
        return self._call(Host.generate, campaign, seed)

    def trial(
        self, subject: Subject, profile: Profile, case: Case, seed: int, seconds: float
    ) -> Verdict:
        """Run and judge one case."""
        return self._call(Host.trial, subject, profile, case, seed, seconds)

    def example(
        self, subject: Subject, profile: Profile, rule: Rule, example: Example
    ) -> FailedExample | None:
        """Run one of the spec's worked examples."""
        return self._call(Host.example, subject, profile, rule, example)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply a function that makes requests to each item. Results keep the items' order."""
        return [function(item) for item in items]

    def _call(
        self, method: Request[Given, Result], *given: Given.args, **kw: Given.kwargs
    ) -> Result:
        return method(self._host, *given, **kw)


class WorkerRunner(Runner):
    """Runs everything in workers, one for each core."""

    def __init__(self, target: str, folder: Path) -> None:
        self._target, self._folder = target, folder
        self._lock = threading.Lock()
        self._closed = False
        self._processes: list[Process] = []
        self._idle: queue.SimpleQueue[Process] = queue.SimpleQueue()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        count = min(cores or 1, _MAX_WORKERS)
        self._threads = ThreadPoolExecutor(count)
        for _ in range(count):
            self._start()

    def trial(
        self, subject: Subject, profile: Profile, case: Case, seed: int, seconds: float
    ) -> Verdict:
        """If the worker is lost, a new one runs the case up to the fatal call, to judge it."""
        casualty = None
        for _ in range(_SALVAGE_TRIES):
            try:
                return self._request(Host.trial, subject, profile, case, seed, seconds, casualty)
            except WorkerLost as lost:
                casualty = lost.casualty
                last = replace(casualty, position=0, method="factory")
        # It dies somewhere else each time, so it is not even built again.
        return self._call(Host.trial, subject, profile, case, seed, seconds, last)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply the function in one thread for each worker."""
        return list(self._threads.map(function, items))

    def close(self) -> None:
        """Stop every worker at once, whatever it is doing."""
        with self._lock:
            self._closed = True
            for process in self._processes:
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.close()

    def _start(self) -> None:
        with self._lock:
            if self._closed:
                raise AdapterError("The run was stopped.")
            process = Process(self._target, Path(tempfile.mkdtemp(dir=self._folder)))
            self._processes.append(process)
        self._idle.put(process)

    def _call(
        self, method: Request[Given, Result], *given: Given.args, **kw: Given.kwargs
    ) -> Result:
        """Ask an idle worker, whose loss makes the target unusable."""
        try:
            return self._request(method, *given, **kw)
        except WorkerLost as lost:
            raise AdapterError(f"{self._target} is unusable: {lost}.") from None

    def _request(
        self, method: Request[Given, Result], *given: Given.args, **_: Given.kwargs
    ) -> Result:
        process = self._idle.get()
        try:
            reply: Result = process.request(method.__name__, *given)
        except WorkerLost:
            self._replace(process)
            raise
        except BaseException:
            self._idle.put(process)
            raise
        self.slowest = max(self.slowest, process.slowest)
        self._idle.put(process)
        return reply

    def _replace(self, process: Process) -> None:
        with self._lock:
            if self._closed:
                self._idle.put(process)  # Other threads must find it dead, not wait for it.
                raise AdapterError("The run was stopped.")
            self._processes.remove(process)
            process.close()
        self._start()


@contextmanager
def open_runner(target: str | Factory) -> Iterator[Runner]:
    """Workers for a target that is given by name, and this process for a bare factory."""
    if not isinstance(target, str):
        yield Runner(target)
        return
    with tempfile.TemporaryDirectory(prefix="replayspec-", ignore_cleanup_errors=True) as folder:
        runner = WorkerRunner(target, Path(folder))
        try:
            yield runner
        finally:
            runner.close()
