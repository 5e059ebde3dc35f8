"""A few shared bytes that tell the engine which call a worker is in, even after it has died."""

import mmap
import struct
from pathlib import Path
from typing import NamedTuple

_FORMAT = struct.Struct("=dq32s")


class Beat(NamedTuple):
    """A worker's latest call."""

    deadline: float
    """When the engine gives up on it, by `time.monotonic`. It is 0 once the call has returned."""
    position: int
    method: str


class Heartbeat:
    """One worker's beat, in a mapped file."""

    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            file.truncate(_FORMAT.size)
            self._memory = mmap.mmap(file.fileno(), _FORMAT.size)

    def write(self, deadline: float, position: int, method: str) -> None:
        """Replace the beat."""
        self._memory[:] = _FORMAT.pack(deadline, position, method.encode())

    def read(self) -> Beat:
        """The latest beat."""
        deadline, position, method = _FORMAT.unpack(self._memory[:])
        return Beat(deadline, position, method.rstrip(b"\0").decode(errors="replace"))

    def close(self) -> None:
        """Release the file."""
        self._memory.close()
