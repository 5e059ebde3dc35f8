"""Compiling with numba: once for all layouts, on first use, and cached on disk."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, types

from replayspec.fast.unsafe.objects import OBJECT, ArrayTuple, extending
from replayspec.spec.errors import ConfigError

_Function = TypeVar("_Function", bound=Callable[..., Any])
_njit: Any = numba.njit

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

    @cached_property
    def run(self) -> Callable[..., Any]:
        """The machine code, loaded or compiled when first asked for."""
        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise ConfigError("Buffer needs compiling. Unset NUMBA_DISABLE_JIT.")
        function = self._function
        function.__qualname__ = f"{function.__name__}_{_fingerprint()}"
        try:
            self._dispatcher = _njit(cache=True, **_OPTIONS)(function)
        except RuntimeError:  # No folder is writable, not even the user's cache.
            self._dispatcher = _njit(**_OPTIONS)(function)
        parameters = inspect.signature(function).parameters.values()
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        return cast(Callable[..., Any], self._dispatcher.compile(signature))


def _numba_type(annotation: Any) -> Any:
    if hasattr(annotation, "_fields"):
        return ArrayTuple(annotation)
    return {int: types.int64, float: types.float64}.get(annotation, OBJECT)


@cache
def _fingerprint() -> str:
    """Part of each cache file's name. numba itself notices changes to a kernel's own file only."""
    checked = config.BOUNDSCHECK  # type: ignore[attr-defined]
    digest = hashlib.sha256(f"{np.__version__} {checked} {object.__basicsize__}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
