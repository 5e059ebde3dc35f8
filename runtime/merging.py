"""Appending episodes, and another buffer's steps, to a storage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from replayspec.runtime.exchange import Span
from replayspec.runtime.memory import step_bytes
from replayspec.runtime.storage import Storage
from replayspec.runtime.validation import check_earlier_frames
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.errors import InputError
from replayspec.spec.tree import concatenate, map_tree, take

SPAN_BYTES = 1 << 21
"""Steps travel in spans of about this size, which stay in the cache and cost little memory."""


def spans(storage: Storage, env: int, numbers: range, begins: bool = True) -> Iterator[Span]:
    """These kept steps, oldest first."""
    length = max(1, SPAN_BYTES // step_bytes(storage.config))
    for start in range(0, len(numbers), length):
        yield storage.read(env, numbers[start : start + length], begins and start == 0)


def all_spans(storage: Storage) -> Iterator[tuple[int, Span]]:
    """Every kept step, with its env: env by env, oldest first."""
    for env in range(storage.config.num_envs):
        for span in spans(storage, env, storage.kept(env)):
            yield env, span


def update(target: Storage, source: Storage) -> None:
    """Append the source's kept steps, and close every episode."""
    ours, theirs = target.config, source.config
    check_same_layout(ours, theirs)
    if ours.lookback > theirs.lookback:
        for _, span in all_spans(source):
            check_stacks(span, ours, theirs)
    for source_env in range(theirs.num_envs):
        env, numbers = source_env % ours.num_envs, source.kept(source_env)
        if not target.copy(env, source, source_env, numbers):
            for span in spans(source, source_env, numbers):
                target.write(env, adapted(span, ours, theirs))
    target.close(range(ours.num_envs))


def span_of(episode: Episode) -> Span:
    """A checked episode as one span."""
    first_frames = take(episode.observations, slice(1))
    if episode.earlier_frames is not None:
        first_frames = concatenate([episode.earlier_frames, first_frames])
    terminated, truncated = np.zeros(len(episode), bool), np.zeros(len(episode), bool)
    terminated[-1], truncated[-1] = episode.terminated, episode.truncated
    return Span(
        action=episode.actions,
        reward=episode.rewards,
        next_obs=take(episode.observations, slice(1, None)),
        terminated=terminated,
        truncated=truncated,
        extras=episode.extras,
        starts=np.zeros(1, np.int64),
        t_starts=np.array([episode.t_start], np.int64),
        first_frames=first_frames,
    )


def check_same_layout(target: BufferConfig, source: BufferConfig) -> None:
    """Refuse a source whose steps hold other fields."""
    for part in ("obs", "action", "extras"):
        ours, theirs = getattr(target, part), getattr(source, part)
        if ours != theirs:
            raise InputError(
                f"update needs one layout, but {part} is {ours!r} here and {theirs!r} in the "
                "source. Convert the source's episodes(), and pass them to extend."
            )


def check_stacks(span: Span, target: BufferConfig, source: BufferConfig) -> None:
    """For a target that stacks more frames: refuse steps that need frames which the source lost."""
    check_earlier_frames(target, int(span.t_starts.max(initial=0)), given=source.lookback)


def adapted(span: Span, target: BufferConfig, source: BufferConfig) -> Span:
    """A source's span with the target's key order and earlier frames, and without priorities."""
    first_frames = span.first_frames
    if target.lookback < source.lookback:
        given = np.minimum(span.t_starts, source.lookback) + 1
        frames_back = np.repeat(np.cumsum(given) - 1, given) - np.arange(given.sum())
        first_frames = take(first_frames, frames_back <= target.lookback)
    return replace(
        span,
        action=map_tree(lambda _, leaf: leaf, target.action, span.action),
        next_obs=map_tree(lambda _, leaf: leaf, target.obs, span.next_obs),
        extras=map_tree(lambda _, leaf: leaf, target.extras, span.extras),
        first_frames=map_tree(lambda _, leaf: leaf, target.obs, first_frames),
        mass=None,
    )
