"""Noticing that a worker is running out of what its backends never release.

A program builds one buffer, and the suite builds thousands. So a buffer that keeps a file or a
thread for good is not at fault, and must not be blamed when the process has no more to give.
"""

import gc
import math
import os
import sys
import threading

_SPARE_THREADS = 200
_SPARE_FILES = 4096


class Leaks:
    """The files and threads that the process has gained since this was made."""

    def __init__(self) -> None:
        limit = math.inf if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX")
        files = _open_files()
        self._most_files = files + min((limit - files) / 2, _SPARE_FILES)
        self._most_threads = threading.active_count() + _SPARE_THREADS

    def are_serious(self) -> bool:
        """Whether they are enough to make a backend fail, even with the garbage collected."""
        if self._are_many():
            gc.collect()
            return self._are_many()
        return False

    def _are_many(self) -> bool:
        return _open_files() > self._most_files or threading.active_count() > self._most_threads


def _open_files() -> float:
    try:
        return len(os.listdir("/dev/fd"))
    except FileNotFoundError:  # Windows.
        return 0
    except OSError:  # Not even the folder can be opened.
        return math.inf
