"""Small buffers whose every value says where it came from, and ways to compare them."""

from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import pytest

import replayspec
from replayspec import Batch, BufferConfig, Episode

SCALAR = {"shape": [], "dtype": "int64"}
PAIR = {"shape": [2], "dtype": "float32"}
GOAL_OBS = {"state": PAIR, "achieved_goal": PAIR, "desired_goal": PAIR}


def class_named(name):
    if name == "Buffer":
        pytest.importorskip("numba")
    return getattr(replayspec, name)


@pytest.fixture(params=["ReferenceBuffer", "Buffer"])
def cls(request):
    """Each of our buffer classes."""
    return class_named(request.param)


@pytest.fixture(params=["ReferenceBuffer", "Buffer"])
def other_cls(request):
    """Each of them again, for tests of every pair."""
    return class_named(request.param)


def config(**settings):
    return BufferConfig(**{"capacity": 12, "obs": SCALAR, "action": SCALAR, "seed": 0, **settings})


def distance_reward(achieved, goal):
    return -np.abs(achieved - goal).sum(axis=1)


def reached(achieved, goal):
    return (achieved == goal).all(axis=1)


def filled(layout, numbers):
    """One value of `layout` for each number. Fields, and places within them, differ."""
    if isinstance(layout, dict):
        parts = enumerate(sorted(layout))
        return {key: filled(layout[key], np.add(numbers, 7 * index)) for index, key in parts}
    places = np.arange(np.prod(layout.shape, dtype=int))
    values = np.add.outer(numbers, places).reshape(len(numbers), *layout.shape)
    return (values % 2 if layout.dtype == "bool" else values).astype(layout.dtype)


def step(buffer, obs, *, terminated=False, truncated=False, **changes):
    """The arguments of an `add` that leads from `obs` to `obs + 1`, plus 100 for each env."""
    layout = buffer.config
    numbers = obs + 100 * np.arange(layout.num_envs)
    return {
        "obs": filled(layout.obs, numbers),
        "action": filled(layout.action, numbers),
        "reward": numbers / 2,
        "next_obs": filled(layout.obs, numbers + 1),
        "terminated": np.broadcast_to(terminated, numbers.shape),
        "truncated": np.broadcast_to(truncated, numbers.shape),
        "extras": filled(layout.extras, numbers),
        **changes,
    }


def walk(buffer, start, stop, **last_flags):
    """Add the steps from `start` to `stop` to every env, with these flags on the last."""
    for obs in range(start, stop):
        buffer.add(**step(buffer, obs, **(last_flags if obs == stop - 1 else {})))
    return buffer


def episode_of(start, stop, **fields):
    """An episode for the default config, with the same values as `walk` gives env 0."""
    numbers = np.arange(start, stop)
    columns = {"observations": np.arange(start, stop + 1), "actions": numbers}
    return Episode(**{**columns, "rewards": numbers / 2, **fields})


def outline(buffer):
    """Each episode of scalar observations as (env, t_start, observations)."""
    return [(each.env, each.t_start, each.observations.tolist()) for each in buffer.episodes()]


def plain(value):
    """Batches, episodes and arrays as values that `==` compares bit for bit."""
    if isinstance(value, Batch):
        return plain(value.to_dict())
    if isinstance(value, Episode):
        return plain(asdict(value))
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tobytes()
    return value


@contextmanager
def refused(buffer, error, match):
    """The block raises this error, and leaves every byte of the buffer's state as it was."""
    before = buffer.__getstate__()["checkpoint"]
    with pytest.raises(error, match=match):
        yield
    assert buffer.__getstate__()["checkpoint"] == before
