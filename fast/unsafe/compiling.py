"""Compiling with numba: once for all layouts, on first use, and cached on disk."""

import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler_lock, config, types

from replayspec.fast.unsafe.objects import OBJECT, ArrayTuple, extending
from replayspec.runtime import end_verdicts as verdicts
from replayspec.spec.errors import ConfigError

_Function = TypeVar("_Function", bound=Callable[..., Any])
_njit: Any = numba.njit
_FunctionCache: Any = caching.FunctionCache
_compiler_lock: Any = compiler_lock.global_compiler_lock

if sys.platform != "win32":  # A child would wait for ever for a thread that was compiling.
    os.register_at_fork(
        before=_compiler_lock.acquire,
        after_in_parent=_compiler_lock.release,
        after_in_child=_compiler_lock.release,
    )

# Kernels allocate nothing, so they run without numba's reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: _Function) -> _Function:
    """Make a function that kernels can call, and Python cannot."""
    return _helper(function, forceinline=False)


def inlined(function: _Function) -> _Function:
    """Like `compiled`, for a small function in a hot loop."""
    return _helper(function, forceinline=True)


def _helper(function: _Function, forceinline: bool) -> _Function:
    options = {"no_cpython_wrapper": True, "forceinline": forceinline, **_OPTIONS}
    register = extending.register_jitable(**options)  # Unlike njit, once for all literal values.
    return cast(_Function, register(function))


class Kernel:
    """A compiled function that Python calls as `kernel.run(...)`. It holds the GIL.

    Its annotations are its one signature: `int`, `float`, a `NamedTuple` of arrays, or any other
    object as an opaque handle. So a call skips numba's dispatch, which costs more than an `add`.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._dispatcher: Any = None
        self.run: Callable[..., Any] = lambda *arguments: self.load()(*arguments)

    def load(self) -> Callable[..., Any]:
        """The machine code, from the cache or the compiler. From now on, that is `run`."""
        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise ConfigError("Buffer needs compiling. Unset NUMBA_DISABLE_JIT.")
        function = self._function
        parameters = inspect.signature(function).parameters.values()
        with _compiler_lock:
            if self._dispatcher is None:
                function.__qualname__ = f"{function.__name__}_{_fingerprint()}"
                self._dispatcher = _njit(**_OPTIONS)(function)
                with suppress(RuntimeError):  # No folder is writable, not even the user's cache.
                    self._dispatcher._cache = _OptionalCache(function)
            signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
            self.run = cast(Callable[..., Any], self._dispatcher.compile(signature))
        return self.run


class _OptionalCache(_FunctionCache):  # type: ignore[misc]
    """numba's cache, whose faults cost a compilation and no more."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()  # An empty index, so that the new code can be saved.
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # The disk is full, or the damaged index could not be replaced.
            super().save_overload(*arguments)


def _numba_type(annotation: Any) -> Any:
    if hasattr(annotation, "_fields"):
        return ArrayTuple(annotation)
    return {int: types.int64, float: types.float64}.get(annotation, OBJECT)


@cache
def _fingerprint() -> str:
    """Part of each cache file's name. numba itself notices changes to a kernel's own file only."""
    checked = config.BOUNDSCHECK  # type: ignore[attr-defined]
    digest = hashlib.sha256(f"{np.__version__} {checked} {object.__basicsize__}".encode())
    for path in [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(verdicts.__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
