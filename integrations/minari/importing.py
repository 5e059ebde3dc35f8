"""Filling a buffer from a Minari dataset."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import minari
import numpy as np

from replayspec.integrations.minari.common import OURS, check_buffer, folder_of, frames_file
from replayspec.runtime.base import BaseBuffer
from replayspec.runtime.memory import step_bytes
from replayspec.runtime.validation import checked_episode
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.errors import InputError
from replayspec.spec.fields import Layout
from replayspec.spec.spaces import layout_of
from replayspec.spec.tree import Tree, leaves, take

_HELD_BYTES = 1 << 28
"""A dataset up to this size is read once and held. A larger one is read twice instead."""


def config_from_minari(dataset: Any, **options: Any) -> BufferConfig:
    """A config with the dataset's layout and room for all of it, unless `options` differ."""
    dataset = _opened(dataset)
    config = BufferConfig(
        **{
            "obs": layout_of(dataset.observation_space, "observation_space"),
            "action": layout_of(dataset.action_space, "action_space"),
            "extras": dataset.storage.metadata.get(OURS, {}).get("extras", {}),
            "capacity": options.get("num_envs", 1),
            **options,
        }
    )
    if "capacity" in options:
        return config
    with _reading(dataset):
        _, loads = _placement(dataset, _notes(dataset), config.num_envs)
    return config.replace(capacity=max(1, *loads) * config.num_envs)


def fill_from_minari(buffer: BaseBuffer, dataset: Any) -> None:
    """Append every episode of a local dataset, given by id or as a `MinariDataset`, or none.

    The buffer's extras come from the `infos` of the same names.
    """
    check_buffer(buffer)
    config, dataset = buffer.config, _opened(dataset)
    with _reading(dataset):
        notes = _notes(dataset)
        envs, loads = _placement(dataset, notes, config.num_envs)

    def episodes() -> Iterator[Episode]:
        with _reading(dataset):
            for data, note in zip(dataset.iterate_episodes(), notes, strict=True):
                try:
                    yield checked_episode(config, _episode(config, dataset, data, note))
                except InputError as error:
                    raise InputError(f"Episode {data.id} of {dataset.id}: {error}") from None

    # Every episode is checked before the first is stored.
    checked: Iterable[Episode]
    if sum(loads) * step_bytes(config) <= _HELD_BYTES:
        checked = list(episodes())
    else:
        for _ in episodes():
            pass
        checked = episodes()
    for episode, env in zip(checked, envs, strict=True):
        buffer.extend(episode, env)


def _opened(dataset: Any) -> minari.MinariDataset:
    if isinstance(dataset, minari.MinariDataset):
        return dataset
    if not (folder := folder_of(dataset)).exists():
        raise InputError(
            f"There is no local dataset {dataset} in {folder}. Check MINARI_DATASETS_PATH, or "
            "fetch it with minari.download_dataset."
        )
    with _reading(dataset):
        return minari.load_dataset(dataset)


@contextmanager
def _reading(dataset: Any) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, ValueError, BadZipFile) as error:
        name = getattr(dataset, "id", dataset)
        raise InputError(f"The dataset {name} cannot be read: {error}") from error


def _notes(dataset: minari.MinariDataset) -> list[dict[str, Any]]:
    return list(dataset.storage.get_episode_metadata(dataset.episode_indices))


def _placement(dataset: Any, notes: list[Any], num_envs: int) -> tuple[list[int], list[int]]:
    """Each episode's env, and each env's steps.

    An episode that we exported from as many envs returns to its own, and others go to the emptiest.
    """
    is_alike = dataset.storage.metadata.get(OURS, {}).get("num_envs") == num_envs
    envs, loads = [], [0] * num_envs
    for note in notes:
        own = note.get(f"{OURS}_env") if is_alike else None
        envs.append(loads.index(min(loads)) if own is None else int(own) % num_envs)
        loads[envs[-1]] += int(note["total_steps"])
    return envs, loads


def _episode(config: BufferConfig, dataset: Any, data: Any, note: dict[str, Any]) -> Episode:
    if len(data) == 0 or np.any(data.terminations[:-1]) or np.any(data.truncations[:-1]):
        raise InputError(
            "it is empty, or goes on after a terminated or truncated step. Leave it out with the "
            "dataset's filter_episodes."
        )
    t_start, frames = int(note.get(f"{OURS}_t_start", 0)), None
    file = frames_file(Path(dataset.storage.data_path).parent, data.id)
    if t_start and config.lookback and file.exists():
        with np.load(file) as arrays:
            keys = sorted(path for path, _ in leaves(config.obs))
            frames = _tree(config.obs, dict(zip(keys, arrays.values(), strict=True)))
    return Episode(
        observations=data.observations,
        actions=data.actions,
        rewards=data.rewards,
        extras=_extras(config.extras, data.infos, len(data), "infos"),
        terminated=data.terminations[-1],
        truncated=data.truncations[-1] and note.get(f"{OURS}_has_flag", True),
        t_start=t_start,
        earlier_frames=frames,
    )


def _tree(layout: Layout, arrays: dict[tuple[str, ...], Tree], path: tuple[str, ...] = ()) -> Tree:
    if isinstance(layout, dict):
        return {key: _tree(part, arrays, (*path, key)) for key, part in layout.items()}
    return arrays[path]


def _extras(layout: Layout, infos: Any, steps: int, name: str) -> Tree:
    """The declared fields of `infos`, without the reset's row, which older datasets lack."""
    if not isinstance(layout, dict):
        has_reset_row = np.shape(infos)[:1] == (steps + 1,)
        return take(infos, slice(1, None)) if has_reset_row else infos
    for key in layout:
        if not isinstance(infos, dict) or key not in infos:
            raise InputError(f"{name} lacks {key!r}. Drop it from the config's extras.")
    return {key: _extras(part, infos[key], steps, f"{name}.{key}") for key, part in layout.items()}
