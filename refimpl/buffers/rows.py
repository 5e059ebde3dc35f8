"""From a kept step to a row: its stacks and its n-step window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from replayspec.refimpl.buffers.storage import Step, StoredEpisode, stack_times
from replayspec.runtime.exchange import Span
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.fields import Layout
from replayspec.spec.tree import Array, KeyPath, Tree, map_tree, stack


@dataclass(slots=True)
class Window:
    """The steps that one row spans, with the rewards and the ending that the row reports."""

    steps: list[Step]
    rewards: list[float]
    terminated: bool
    goal: Array | None = None
    """What replaces `desired_goal`, if the row is relabelled."""


def window_from(step: Step, n_step: int) -> Window:
    """Up to `n_step` steps, stopping at the episode's end or its newest step."""
    episode = step.episode
    steps = [episode.steps[t] for t in range(step.t, min(step.t + n_step, episode.stop))]
    return Window(steps, [each.reward for each in steps], steps[-1].terminated)


def batch_of(config: BufferConfig, windows: Sequence[Window], weight: Array) -> Batch:
    """One row for each window."""
    first = [window.steps[0] for window in windows]
    last = [window.steps[-1] for window in windows]
    gamma = config.gamma
    rewards = [sum(gamma**k * reward for k, reward in enumerate(w.rewards)) for w in windows]
    discounts = [0 if w.terminated else gamma ** len(w.steps) for w in windows]
    obs = _seen(config, config.obs, (), [(step.episode, step.t) for step in first])
    next_obs = _seen(config, config.obs, (), [(step.episode, step.t + 1) for step in last])
    for row, window in enumerate(windows):
        if window.goal is not None:
            obs["desired_goal"][row] = next_obs["desired_goal"][row] = window.goal
    return Batch(
        obs=obs,
        action=_column(config.action, [step.action for step in first]),
        reward=np.array(rewards, np.float32),
        next_obs=next_obs,
        terminated=np.array([window.terminated for window in windows], bool),
        truncated=np.array([step.truncated for step in last], bool),
        discount=np.array(discounts, np.float32),
        weight=weight.astype(np.float32),
        step_id=np.array([step.id for step in first], np.int64),
        episode_id=np.array([step.episode.id for step in first], np.int64),
        t=np.array([step.t for step in first], np.int64),
        env=np.array([step.episode.env for step in first], np.int64),
        extras=_column(config.extras, [step.extras for step in first]),
    )


def span_from(config: BufferConfig, steps: Sequence[Step]) -> Span:
    """Consecutive steps of one env as they are stored, without stacks or windows."""
    starts = {index: step for index, step in enumerate(steps) if step.t == step.episode.start}
    first_frames = [
        step.episode.frames[t] for step in starts.values() for t in stack_times(config, step.t)
    ]
    return Span(
        action=stack([step.action for step in steps]),
        reward=np.array([step.reward for step in steps], np.float32),
        next_obs=stack([step.episode.frames[step.t + 1] for step in steps]),
        terminated=np.array([step.terminated for step in steps], bool),
        truncated=np.array([step.truncated for step in steps], bool),
        extras=stack([step.extras for step in steps]),
        starts=np.array(list(starts), np.int64),
        t_starts=np.array([step.t for step in starts.values()], np.int64),
        first_frames=_column(config.obs, first_frames),
    )


def _column(layout: Layout, values: Sequence[Tree]) -> Tree:
    if values:
        return stack(values)
    return map_tree(lambda field: np.empty((0, *field.shape), field.dtype), layout)


def _seen(
    config: BufferConfig, layout: Layout, path: KeyPath, moments: list[tuple[StoredEpisode, int]]
) -> Tree:
    """What the agent saw of the field at `path`, at each (episode, t)."""
    if isinstance(layout, dict):
        return {key: _seen(config, part, (*path, key), moments) for key, part in layout.items()}

    def frame(episode: StoredEpisode, t: int) -> Tree:
        if t < 0 and config.stack and config.stack.pad == "zeros":
            return np.zeros(layout.shape, layout.dtype)
        value = episode.frames[max(t, 0)]
        for key in path:
            value = value[key]
        return value

    if not config.is_stacked(path):
        return _column(layout, [frame(episode, t) for episode, t in moments])
    offsets = range(-config.lookback, 1)
    frames = [frame(episode, t + offset) for episode, t in moments for offset in offsets]
    return _column(layout, frames).reshape(len(moments), len(offsets), *layout.shape)
