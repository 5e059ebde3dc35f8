"""Files that a command writes."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from replayspec.runtime.checkpoint.atomic import replacing
from replayspec.spec.errors import ConfigError, SaveError


def require_writable(*paths: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before a long run, an output that could not be written after it."""
    given = [path for path in paths if path is not None]
    read = {path.resolve() for path in inputs if path is not None}
    if len({path.resolve() for path in given} - read) < len(given):
        raise ConfigError("Two arguments name the same file, and one would overwrite it.")
    for path in given:
        if path.is_dir():
            raise ConfigError(f"{path} is a folder. Give the name of a file.")
        if not path.parent.is_dir():
            raise ConfigError(f"{path}: there is no folder {path.parent}. Create it first.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ConfigError(f"{path}: permission denied.")


def write_text(path: Path, text: str) -> None:
    """Replace a file whole, so that a failure leaves the old one."""
    content = text.encode(errors="backslashreplace")
    if path.exists() and not path.is_file():
        try:
            with suppress(BrokenPipeError):  # Its reader has all that it wants.
                path.write_bytes(content)  # A pipe or a device cannot be replaced.
        except OSError as error:
            raise SaveError(error.errno, f"Cannot write {path}: {error.strerror}.") from error
    else:
        with replacing(path) as file:
            file.write(content)
