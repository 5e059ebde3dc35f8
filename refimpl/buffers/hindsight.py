"""Hindsight relabelling: pretend that the agent wanted a goal that it reached."""

from collections.abc import Mapping, Sequence

import numpy as np

from replayspec.refimpl.buffers.model import Step
from replayspec.refimpl.buffers.rows import Window
from replayspec.runtime.goals import GoalFunctions
from replayspec.spec.config import HindsightConfig
from replayspec.spec.tree import Tree


def relabel(
    config: HindsightConfig,
    functions: GoalFunctions,
    windows: Sequence[Window],
    episodes: Sequence[range],
    steps: Mapping[int, Step],
    generator: np.random.Generator,
) -> None:
    """Give some of `windows` a new goal, and the rewards and ending that follow from it.

    `episodes` holds, for each window, the ids of the kept steps of its episode.
    """
    draws = generator.random((len(windows), 2)).tolist()
    chosen = []
    for window, episode, (coin, choice) in zip(windows, episodes, draws, strict=True):
        if coin < config.probability:
            candidates = _candidates(config, window.steps[0], episode)
            window.goal = _achieved(steps[candidates[int(choice * len(candidates))]])
            chosen.append(window)
    if not chosen:
        return

    achieved = np.array([_achieved(step) for window in chosen for step in window.steps])
    goals = np.array([window.goal for window in chosen for _ in window.steps])
    rewards, successes = functions.evaluate(achieved, goals)
    start = 0
    for window in chosen:
        span = slice(start, start + len(window.steps))
        start = span.stop
        window.rewards = rewards[span].tolist()
        if successes is not None:
            _end_at_first_success(window, successes[span].tolist())


def _candidates(config: HindsightConfig, step: Step, episode: range) -> range:
    """The ids of the steps that may supply the goal."""
    first = {"future": episode.index(step.id), "final": -1, "episode": 0}
    return episode[first[config.strategy] :]


def _achieved(step: Step) -> Tree:
    return step.next_obs["achieved_goal"]


def _end_at_first_success(window: Window, successes: list[bool]) -> None:
    window.terminated = any(successes)
    if window.terminated:
        length = successes.index(True) + 1
        del window.steps[length:], window.rewards[length:]
