"""Making the calls on one backend, and watching the arrays that cross them."""

import random
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.history import History
from replayspec.conformance.buffers.play.columns import Columns
from replayspec.conformance.buffers.play.twin import Twin
from replayspec.conformance.kit.arrays import Malformed
from replayspec.conformance.kit.guard import CallFailed
from replayspec.spec.tree import Array, leaves

_RESULTS_WATCHED = 8
_SCRIBBLE = 77


class Stopped(Exception):
    """The trial cannot go on. The evidence says why."""

    def __init__(self, cause: CallFailed | Malformed, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Driver:
    """Calls a backend, and its twin if it has one."""

    def __init__(self, evidence: Evidence, history: History) -> None:
        self._evidence, self._history = evidence, history
        self.backend: Any = None
        self.twin: Twin | None = None
        self.last_method = ""
        self._watched: deque[tuple[str, Columns, list[bytes]]] = deque(maxlen=_RESULTS_WATCHED)

    def guarded(self, method: str, function: Callable[[], Any]) -> Any:
        """Run `function`, which calls that method of a backend."""
        evidence, self.last_method = self._evidence, method
        before = _global_generators() if self._history.twin else None

        def attempt() -> Any:
            try:
                return function()
            except Malformed as error:
                return error

        try:
            result = evidence.docket.guard.call(method, attempt)
        except CallFailed as error:
            evidence.stop(error.mishap, method, str(error))
            raise Stopped(error, str(error)) from None
        if isinstance(result, Malformed):
            message = f"{method} {result}"
            evidence.stop(
                "malformed", method, message, "STACK-shape" if result.about_stack else None
            )
            raise Stopped(result, message)
        evidence.completed(method)
        if before is not None and before != _global_generators():
            message = f"{method} used or reseeded a global random generator."
            evidence.fail("SAMPLE-own-generator", None, message, "its state unchanged", "changed")
        evidence.met("SAMPLE-own-generator", before and method == "sample")
        return result

    def write(self, method: str, *arguments: Any, **keywords: Any) -> None:
        """Call a method whose result does not matter."""
        self._write(self.backend, method, *arguments, **keywords)
        if self.twin and self.twin.agrees:
            self._write(self.twin.backend, method, *arguments, **keywords)

    def update_priorities(self, handles: Array, values: Array) -> None:
        """The one write that names steps, which the twin knows by its own handles."""
        self._write(self.backend, "update_priorities", handles, values)
        if self.twin and self.twin.agrees:
            self._write(self.twin.backend, "update_priorities", self.twin.handles(handles), values)

    def _write(self, backend: Any, method: str, *positional: Any, **named: Any) -> None:
        given = {**{f"argument {i + 1}": each for i, each in enumerate(positional)}, **named}
        ours = _copied(given, self._history.rearranged)
        arrays = {path: leaf for path, leaf in leaves(ours) if isinstance(leaf, np.ndarray)}
        arguments = [ours[name] for name in given if name not in named]
        keywords = {name: ours[name] for name in named}
        self.guarded(method, lambda: getattr(backend, method)(*arguments, **keywords))

        after = dict(leaves(ours))
        for path, original in leaves(given):
            if path in arrays and not _same(after.get(path), original):
                message = f"{method} changed the caller's {'.'.join(path)}."
                self._evidence.fail("STORE-arguments-intact", None, message, "unchanged", "changed")
        self._evidence.met("STORE-arguments-intact", arrays)
        if self._history.scribble == "arguments":
            self._scribble(list(arrays.values()), "scribbled_arguments")

    def read(self, method: str, call: Callable[[Any], list[Columns]], watch: bool) -> list[Columns]:
        """What `call` reads from the backend. With `watch`, later changes to it are noticed."""
        results: list[Columns] = self.guarded(method, lambda: call(self.backend))
        copies = [{path: array.copy() for path, array in each.items()} for each in results]
        if self._history.scribble == "results":
            self._scribble([a for each in results for a in each.values()], "scribbled_results")
        elif watch:
            self._watched += [(method, each, _snapshot(each)) for each in results[:2]]
        # The twin is never asked for an episode, since the id is not its own.
        if (twin := self.twin) and twin.agrees and method != "episode":
            theirs = self.guarded(method, lambda: call(twin.backend))
            if theirs and method != "episodes":
                twin.compare(copies[0], theirs[0])
        return copies

    def judge_earlier_results(self) -> None:
        """What earlier reads returned must not have changed."""
        for method, columns, snapshot in self._watched:
            for (path, array), before in zip(columns.items(), snapshot, strict=True):
                if array.tobytes() != before:
                    message = (
                        f"A later call changed the {'.'.join(path)} that {method} had returned."
                    )
                    self._evidence.fail(
                        "SAMPLE-stable-batches", None, message, "unchanged", "changed"
                    )
        self._evidence.met("SAMPLE-stable-batches", len(self._watched) > 1)

    def _scribble(self, arrays: list[Array], event: str) -> None:
        self._evidence.ledger.note(event)
        for array in arrays:
            if array.flags.writeable:
                array[...] = ~array if array.dtype == bool else _SCRIBBLE


def _copied(value: Any, rearranged: bool) -> Any:
    if isinstance(value, dict):
        keys = reversed(value) if rearranged else value
        return {key: _copied(value[key], rearranged) for key in keys}
    return value.copy("F" if rearranged else "C") if isinstance(value, np.ndarray) else value


def _same(value: Any, original: Array) -> bool:
    return isinstance(value, np.ndarray) and np.array_equal(value, original)


def _snapshot(columns: Columns) -> list[bytes]:
    return [array.tobytes() for array in columns.values()]


def _global_generators() -> tuple[Any, ...]:
    state: Any = np.random.get_state()
    torch = sys.modules.get("torch")
    torch_state = torch and torch.get_rng_state().numpy().tobytes()
    return random.getstate(), state[1].tobytes(), state[2], torch_state
