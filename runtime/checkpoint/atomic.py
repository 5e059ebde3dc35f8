"""Replacing a file so that a crash at any moment leaves the old one or the new one, whole."""

import errno
import glob
import os
import secrets
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from replayspec.spec.errors import SaveError

if sys.platform != "win32":
    import fcntl


class _Order:
    """Keeps a slow write of this process from replacing the file of one that began after it."""

    def __init__(self) -> None:
        self.tickets = count()
        self._newest: dict[Path, int] = {}
        self.unlock()

    def unlock(self) -> None:
        self._lock = threading.RLock()

    def replace(self, draft: str, target: Path, ticket: int) -> None:
        with self._lock:
            if ticket > self._newest.get(target, -1):
                os.replace(draft, target)
                self._newest[target] = max(ticket, self._newest.get(target, -1))


_ORDER = _Order()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_ORDER.unlock)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A hidden file beside `path` that takes its place, once on disk, if the block succeeds.

    If a block that was entered later has already done so, its file stays.
    """
    ticket = next(_ORDER.tickets)
    try:
        target = Path(os.path.realpath(path))  # A link keeps pointing at the checkpoint.
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "It is a folder or a device, and not a file")
        with _draft_of(target) as file:
            with suppress(OSError):
                shutil.copymode(target, file.name)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()  # Windows renames no open file. Elsewhere, closing drops the lock.
            _ORDER.replace(file.name, target, ticket)
    except OSError as error:
        cause = "Its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        message = f"Cannot save {path}: {cause or error}. Any earlier file there is untouched."
        raise SaveError(error.errno, message) from error
    _sync_folder(target.parent)


@contextmanager
def _draft_of(target: Path) -> Iterator[IO[bytes]]:
    """A new file, locked so that others can tell it from the draft of a killed process."""
    prefix = f".{target.name[:48]}."  # Short enough for any name that the file system allows.
    for draft in target.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 16}.partial"):
        with suppress(OSError):
            _remove_if_abandoned(draft)
    while True:
        draft = target.with_name(f"{prefix}{secrets.token_hex(8)}.partial")
        try:
            with draft.open("xb") as file:
                if sys.platform != "win32":
                    with suppress(OSError):  # Without locks, no draft is ever taken for abandoned.
                        fcntl.flock(file, fcntl.LOCK_EX)
                if draft.exists():  # Or another save removed it just before it was locked.
                    yield file
                    return
        finally:
            with suppress(OSError):
                draft.unlink()


def _remove_if_abandoned(draft: Path) -> None:
    if sys.platform == "win32":
        draft.unlink()  # This fails while its writer has it open.
    else:
        with draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


def _sync_folder(folder: Path) -> None:
    """Make the new name survive a power cut. Windows and some network disks cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
