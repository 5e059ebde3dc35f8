"""Turning episodes, and another buffer's steps, into spans that a buffer can append."""

from dataclasses import replace

import numpy as np

from replayspec.runtime.exchange import Span
from replayspec.runtime.validation import check_earlier_frames
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.errors import InputError
from replayspec.spec.tree import concatenate, map_tree, take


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
