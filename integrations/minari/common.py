"""What exporting and importing agree on."""

from pathlib import Path
from typing import Any

from minari.dataset.minari_dataset import parse_dataset_id
from minari.storage import get_dataset_path

from replayspec.runtime.base import BaseBuffer
from replayspec.spec.errors import InputError

OURS = "replayspec"
"""The key, in the dataset's and each episode's metadata, of what Minari has no place for."""


def check_buffer(buffer: Any) -> None:
    if not isinstance(buffer, BaseBuffer):
        kind = type(buffer).__name__
        raise InputError(f"buffer must be a Buffer or a ReferenceBuffer, not {kind}.")


def folder_of(dataset_id: Any) -> Path:
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise InputError(
            f"{dataset_id!r} is not a Minari dataset id. Write it like 'cartpole/random-v0'."
        ) from None
    return Path(get_dataset_path(dataset_id))


def frames_file(folder: Path, index: int) -> Path:
    """Where an episode's earlier frames lie: one array for each field, in the order of the keys."""
    return folder / f"{OURS}_earlier_frames_{index}.npz"
