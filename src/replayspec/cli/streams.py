"""Standard output and error that cannot turn their own trouble into a verdict."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from replayspec.spec.errors import SaveError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Outlet(io.FileIO):
    """A file that notes a failed write. Typer and Rich would end the command with status 1."""

    failure: OSError | None = None

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            return memoryview(data).nbytes


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Escape what the encoding lacks, ignore a closed pipe, and raise if output was lost."""
    sys.stdout, outlet = _guarded(sys.stdout)
    sys.stderr, _ = _guarded(sys.stderr)
    try:
        yield
    finally:
        if outlet:
            sys.stdout.flush()
            if (error := outlet.failure) and not isinstance(error, BrokenPipeError):
                raise SaveError(error.errno, f"Cannot write the output: {error.strerror}.")


def _guarded(stream: TextIO) -> tuple[TextIO, _Outlet | None]:
    if not isinstance(stream, io.TextIOWrapper):  # It was closed before the command began.
        return stream, None
    stream.reconfigure(errors="backslashreplace")
    if stream.isatty():
        return stream, None
    outlet = _Outlet(stream.fileno(), "w", closefd=False)
    buffer = io.BufferedWriter(outlet)
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True), outlet
