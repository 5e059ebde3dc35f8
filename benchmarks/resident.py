"""How much memory some work leaves in use."""

import gc
import mmap
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")
_PAGES = Path("/proc/self/statm")


def memory_kept(work: Callable[[], _Result]) -> tuple[_Result, int]:
    """The work's result, and the bytes by which the process grew.

    That is resident memory on Linux. Elsewhere it is what Python and NumPy allocated.
    """
    is_traced = not _PAGES.exists()
    if is_traced:
        tracemalloc.start()

    def in_use() -> int:
        gc.collect()
        if is_traced:
            return tracemalloc.get_traced_memory()[0]
        return int(_PAGES.read_bytes().split()[1]) * mmap.PAGESIZE

    try:
        before = in_use()
        return work(), in_use() - before
    finally:
        if is_traced:
            tracemalloc.stop()
