"""`replayspec init`."""

import shlex
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from replayspec.spec.errors import ConfigError
from replayspec.spec.text import printable


def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("adapter.py"),
) -> None:
    """Write a working adapter to start from."""
    if path.suffix != ".py":
        raise ConfigError(f"{path}: the name must end in .py.")
    starter = resources.files("replayspec.conformance").joinpath("starter.py").read_text("utf-8")
    # Inside the package it imports from the layer below; a user's copy uses the public names.
    starter = starter.replace(
        "replayspec.spec.config import BufferConfig\nfrom replayspec.spec.profile import",
        "replayspec import BufferConfig,",
    )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starter)
    except FileExistsError:
        raise ConfigError(f"{path} already exists. Give another name.") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    print(printable(f"Wrote {path}. Next:\n  replayspec check {shlex.quote(f'{path}:Adapter')}"))
