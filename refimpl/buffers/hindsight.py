"""Hindsight relabelling: pretend that the agent wanted a goal that it reached."""

from collections.abc import Sequence

import numpy as np

from replayspec.refimpl.buffers.rows import Window
from replayspec.refimpl.buffers.storage import Step
from replayspec.runtime.goals import GoalFunctions
from replayspec.spec.config import HindsightConfig
from replayspec.spec.tree import Tree


def relabel(
    config: HindsightConfig,
    functions: GoalFunctions,
    windows: Sequence[Window],
    generator: np.random.Generator,
) -> None:
    """Give some of `windows` a new goal, and the rewards and ending that follow from it."""
    draws = generator.random((len(windows), 2)).tolist()
    chosen = []
    for window, (coin, choice) in zip(windows, draws, strict=True):
        if coin < config.probability:
            step = window.steps[0]
            candidates = _candidates(config, step)
            window.goal = _achieved(step.episode.steps[candidates[int(choice * len(candidates))]])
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


def _candidates(config: HindsightConfig, step: Step) -> range:
    """The `t` of each kept step that may supply the goal."""
    episode = step.episode
    first = {"future": step.t, "final": episode.stop - 1, "episode": episode.start}
    return range(first[config.strategy], episode.stop)


def _achieved(step: Step) -> Tree:
    return step.episode.frames[step.t + 1]["achieved_goal"]


def _end_at_first_success(window: Window, successes: list[bool]) -> None:
    window.terminated = any(successes)
    if window.terminated:
        length = successes.index(True) + 1
        del window.steps[length:], window.rewards[length:]
