"""What makes a row true, in terms of positions in an episode.

Nothing here knows where values come from. The suite invents them, and the audit records them.
Frame `t` is the one that step `t` starts from, so an episode of T steps has the frames 0 to T.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Trajectory(Protocol):
    """An episode as it really went, so far."""

    @property
    def length(self) -> int:
        """How many steps it has."""

    @property
    def terminated(self) -> bool:
        """Its last step's flag."""

    @property
    def truncated(self) -> bool:
        """Its last step's flag."""

    def rewards(self, start: int, stop: int) -> Sequence[float]:
        """Those of the steps from `start` up to `stop`."""


class Target(NamedTuple):
    """What the row of one step must say: `reward + discount * value(frame)`."""

    reward: float
    discount: float
    frame: int
    """The frame in `next_obs`."""
    terminated: bool
    truncated: bool


def window(episode: Trajectory, t: int, n_step: int) -> range:
    """The steps that the row of step `t` spans."""
    return range(t, min(t + n_step, episode.length))


def true_target(
    episode: Trajectory,
    t: int,
    n_step: int,
    gamma: float,
    rewards: Sequence[float] | None = None,
    successes: Sequence[bool] | None = None,
) -> Target:
    """The target of step `t`.

    A relabelled row has its own `rewards` for the steps of its window. With `compute_terminated`
    it also has `successes`, of which the first ends the window.
    """
    stop = window(episode, t, n_step).stop
    terminated = episode.terminated and stop == episode.length
    if successes is not None:
        terminated = any(successes[: stop - t])
        stop = t + list(successes).index(True) + 1 if terminated else stop
    paid = episode.rewards(t, stop) if rewards is None else rewards[: stop - t]
    return Target(
        reward=float(sum(gamma**i * reward for i, reward in enumerate(paid))),
        discount=0.0 if terminated else gamma ** (stop - t),
        frame=stop,
        terminated=terminated,
        truncated=episode.truncated and stop == episode.length,
    )


def stack_frames(newest: int, size: int, pad: str) -> list[int | None]:
    """The frames of the stack that ends with frame `newest`, oldest first. `None` is all zeros."""
    before_the_start = None if pad == "zeros" else 0
    return [t if t >= 0 else before_the_start for t in range(newest + 1 - size, newest + 1)]


def goal_frames(episode: Trajectory, t: int, strategy: str, oldest_step: int = 0) -> range:
    """The frames whose achieved goal may replace that of step `t`."""
    first = {"future": t + 1, "final": episode.length, "episode": oldest_step + 1}[strategy]
    return range(first, episode.length + 1)
