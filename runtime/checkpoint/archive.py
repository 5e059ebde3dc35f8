"""Reading arrays from a ZIP file that may be damaged or hostile.

Nothing is decompressed or unpickled, a member is parsed only once its checksum holds, and no read
is larger than the file.
"""

import io
import math
import struct
import zipfile
from functools import lru_cache
from typing import IO, Any

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_magic

from replayspec.runtime.checkpoint.format import HEADER, member_name
from replayspec.spec.errors import CheckpointError
from replayspec.spec.fields import Layout
from replayspec.spec.tree import KeyPath, Tree

_ZIP_MAGIC = b"PK\x03\x04"
_FIRST_NAME_AT = 30
# What zipfile raises on a damaged directory or entry. RuntimeError covers "unsupported feature".
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
    struct.error,
)


class Archive:
    """The members of a checkpoint, each of which is read once."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        start = file.read(_FIRST_NAME_AT + len(HEADER))
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_ERRORS:
            raise self._not_a_zip(start) from None
        entries = self._zip.infolist()
        # zipfile takes the last directory that it finds. In a file cut short, that could be data.
        if min((entry.header_offset for entry in entries), default=0) != 0:
            raise self._not_a_zip(start)
        self._unread = {entry.filename: entry for entry in entries}
        if HEADER not in self._unread:
            self.require(not start.endswith(HEADER.encode()), "its directory lacks the header")
            raise self.refusal(f"is not a checkpoint: it is a ZIP file without {HEADER}.")
        self.require(len(self._unread) == len(entries), "a member appears twice")
        # By overlapping its members, a small file could fill a large buffer.
        claimed = sum(entry.compress_size for entry in entries)
        self.require(claimed <= self.size, "its members claim more bytes than it has")

    def refusal(self, cause: str) -> CheckpointError:
        """The error for this file."""
        return CheckpointError(f"{self.name} {cause}")

    def damaged(self, cause: str) -> CheckpointError:
        """The error for a checkpoint that is not as it was written."""
        return self.refusal(f"is corrupted: {cause}. Load another copy, or an earlier checkpoint.")

    def require(self, condition: object, otherwise: str) -> None:
        """Refuse the file unless `condition` holds."""
        if not condition:
            raise self.damaged(otherwise)

    def _not_a_zip(self, start: bytes) -> CheckpointError:
        if not start:
            return self.refusal("is empty, so it is truncated or not a checkpoint.")
        if _ZIP_MAGIC.startswith(start[:4]) and HEADER.encode().startswith(start[_FIRST_NAME_AT:]):
            return self.refusal(
                f"is truncated or corrupted: its {self.size:,} bytes do not end in a ZIP "
                "directory. If it was copied, copy it again."
            )
        return self.refusal("is not a checkpoint: it is not a ZIP file, as save() writes.")

    def read(self, member: str) -> bytes:
        """The bytes of one member."""
        self.require(member in self._unread, f"{member} is missing")
        entry = self._unread.pop(member)
        if entry.compress_type != zipfile.ZIP_STORED:
            raise self.refusal(
                f"is corrupted or was repacked: {member} is compressed. To shrink a checkpoint, "
                "compress the whole file, and unpack it before loading."
            )
        self.require(entry.file_size == entry.compress_size, f"{member} has two sizes")
        try:
            return self._zip.read(entry)
        except _ZIP_ERRORS as error:
            raise self.damaged(f"{member} cannot be read ({error})") from None

    def column(
        self, column: str, layout: Layout, rows: int | None = None, keys: KeyPath = ()
    ) -> Tree:
        """Read-only arrays of `layout`, with `rows` values each, or any number if that is None."""
        if isinstance(layout, dict):
            return {k: self.column(column, part, rows, (*keys, k)) for k, part in layout.items()}
        member = member_name(column, keys)
        content = self.read(member)
        start = 10 + int.from_bytes(content[8:10], "little")  # The magic, a length, a header.
        try:
            shape, is_fortran, dtype = _array_header(content[:start])
        except Exception:  # NumPy lets the errors of Python's tokenizer and parser through.
            raise self.damaged(f"{member} is not a NumPy array") from None
        if rows is None:
            rows = (len(content) - start) // layout.nbytes
        expected = (rows, *layout.shape)
        self.require(
            (shape, is_fortran, dtype.str) == (expected, False, _little_endian(layout.dtype)),
            f"{member} holds {dtype.str}{list(shape)}, not {layout.dtype}{list(expected)}",
        )
        whole = len(content) - start == math.prod(expected) * dtype.itemsize
        self.require(whole, f"{member} has the wrong length")
        array = np.frombuffer(content, dtype, offset=start).reshape(expected)
        return np.require(array, layout.dtype, "A")

    def require_all_read(self) -> None:
        """Refuse a file that holds more than its header accounts for."""
        self.require(not self._unread, f"{next(iter(self._unread), '')!r} does not belong in it")


@lru_cache(maxsize=64)  # Parsing is slow, and most parts repeat the headers of the one before.
def _array_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    stream = io.BytesIO(header)
    read_magic(stream)
    return read_array_header_1_0(stream)


def _little_endian(dtype: str) -> str:
    return np.dtype(dtype).newbyteorder("<").str
