"""Observations that are an env's own frame stacks. All arrays lead with rows, and then frames."""

import numpy as np

from replayspec.spec.config import BufferConfig
from replayspec.spec.fields import Field, Layout
from replayspec.spec.tree import Array, KeyPath, Tree, leaves, same_bytes


def layout(config: BufferConfig, frame: Layout, path: KeyPath = ()) -> Layout:
    """The layout of the stacks that the config builds from a frame."""
    if isinstance(frame, dict):
        return {key: layout(config, part, (*path, key)) for key, part in frame.items()}
    if not config.is_stacked(path):
        return frame
    return Field(shape=(config.lookback + 1, *frame.shape), dtype=frame.dtype)


def newest(config: BufferConfig, obs: Tree, path: KeyPath = ()) -> Tree:
    """The newest frames of the stacks that the config builds."""
    if isinstance(obs, dict):
        return {key: newest(config, part, (*path, key)) for key, part in obs.items()}
    return obs[:, -1] if config.is_stacked(path) else obs


def stacked_fields(config: BufferConfig, obs: Tree) -> list[Array]:
    """The fields that the config stacks."""
    return [leaf for path, leaf in leaves(obs) if config.is_stacked(path)]


def moved_on(before: list[Array], after: list[Array]) -> Array:
    """For each row, whether every field's stack moved on by one frame."""
    pairs = zip(before, after, strict=True)
    return _same([(old[:, 1:], new[:, :-1]) for old, new in pairs])


def padded(fields: list[Array], pad: str) -> Array:
    """For each row, whether every field's stack looks like an episode's first."""
    if pad == "repeat":
        return moved_on(fields, fields)
    return _same([(each[:, :-1], np.zeros_like(each[:, 1:])) for each in fields])


def sliding(config: BufferConfig, obs: Tree, next_obs: Tree) -> Array:
    """For each row of stacks that are stored whole, whether it can only be a step."""
    assert config.env_stack
    before, after = ([leaf for _, leaf in leaves(each)] for each in (obs, next_obs))
    return np.logical_and(moved_on(before, after), ~padded(after, config.env_stack.pad))


def _same(pairs: list[tuple[Array, Array]]) -> Array:
    """For each row, whether both arrays of every pair hold the same bytes."""
    rows = range(len(pairs[0][0]))
    return np.array([all(same_bytes(a[row], b[row]) for a, b in pairs) for row in rows], bool)
