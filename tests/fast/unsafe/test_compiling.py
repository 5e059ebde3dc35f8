"""Compiling, caching, and what happens without numba."""

import errno
import os
import subprocess
import sys

import pytest
from numba.core import caching, config

from replayspec.fast.unsafe.compiling import Kernel
from replayspec.fast.unsafe.memory import copy
from replayspec.fast.unsafe.objects import bytes_of

FIRST_ADD = """
from replayspec import Buffer, BufferConfig
field = {"shape": [], "dtype": "float32"}
Buffer(BufferConfig(capacity=9, obs=field, action=field)).add(0, 0, 0, 1, False, False)
"""


def python(script, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )


def test_without_numba_the_error_says_what_to_install():
    done = python("import sys; sys.modules['numba'] = None; from replayspec import Buffer")
    assert (
        'Buffer needs numba. In your clone of replayspec, run: pip install ".[fast]"' in done.stderr
    )


def test_without_numba_every_other_name_imports():
    done = python("import sys; sys.modules['numba'] = None; from replayspec import *; print(gae)")
    assert done.stdout.startswith("<function gae"), done.stderr


def test_without_the_compiler_the_error_says_so():
    assert "Unset NUMBA_DISABLE_JIT" in python(FIRST_ADD, NUMBA_DISABLE_JIT="1").stderr


def test_a_later_process_compiles_nothing_for_another_layout():
    exec(FIRST_ADD.replace("float32", "int8"))
    check = """
from replayspec.fast.kernels.adding import add
print(len(add._dispatcher.stats.cache_misses))
"""
    assert python(FIRST_ADD + check).stdout == "0\n"


def test_kernels_work_when_no_folder_is_writable(monkeypatch):
    def refuse(self):
        raise PermissionError

    for locator in caching.CacheImpl._locator_classes:
        monkeypatch.setattr(locator, "ensure_cache_path", refuse)

    @Kernel
    def double(number: int) -> int:
        return 2 * number

    assert double.run(21) == 42


def overrun(target: object, source: object, to: int, at: int) -> None:
    copy(bytes_of(target), to, bytes_of(source), at, 4)


def test_bounds_checking_covers_byte_copies(tmp_path):
    script = """
import numpy as np, pytest
from tests.fast.unsafe.test_compiling import Kernel, overrun
run, arrays = Kernel(overrun).run, (np.zeros(2, np.int32), np.zeros((2, 3), np.uint8))
run(*arrays, 4, 2)
for places in [(5, 0), (0, 3), (-1, 0)]:
    pytest.raises(IndexError, run, *arrays, *places)
"""
    done = python(script, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert done.returncode == 0, done.stderr


def triple(number: int) -> int:
    return 3 * number


def compilations():
    """How often a new process would have to compile `triple`."""
    kernel = Kernel(triple)
    assert kernel.run(5) == 15
    return len(kernel._dispatcher.stats.cache_misses)


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("content", [b"", b"\0" * 99, b"garbage"])
def test_a_damaged_cache_is_replaced(damaged, content, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    assert (compilations(), compilations()) == (1, 0)
    for path in tmp_path.rglob(damaged):
        path.write_bytes(content)
    assert (compilations(), compilations()) == (1, 0)


def test_a_full_disk_only_costs_the_cache(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    assert (compilations(), compilations()) == (1, 1)
