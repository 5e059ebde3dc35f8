"""What a collector counts and reports."""

import math
from dataclasses import dataclass, field

import numpy as np

from replayspec.spec.tree import Array


@dataclass(frozen=True, kw_only=True, eq=False)
class CollectStats:
    """Four facts, from which every summary is derived. A summary of no episodes is NaN."""

    n_steps: int
    """How many real steps were taken and stored, over all envs."""
    returns: Array
    """Each reported episode's undiscounted return, from its first step, in order of ending."""
    lengths: Array
    """Each reported episode's number of steps."""
    seconds: float
    """The time spent collecting."""

    @property
    def n_episodes(self) -> int:
        """How many episodes are reported."""
        return len(self.returns)

    @property
    def mean_return(self) -> float:
        """The mean of `returns`."""
        return float(self.returns.mean()) if self.n_episodes else math.nan

    @property
    def std_return(self) -> float:
        """The population standard deviation of `returns`."""
        return float(self.returns.std()) if self.n_episodes else math.nan

    @property
    def mean_length(self) -> float:
        """The mean of `lengths`."""
        return float(self.lengths.mean()) if self.n_episodes else math.nan

    @property
    def std_length(self) -> float:
        """The population standard deviation of `lengths`."""
        return float(self.lengths.std()) if self.n_episodes else math.nan

    @property
    def steps_per_second(self) -> float:
        """The speed, with the env, the policy and the buffer included."""
        return self.n_steps / self.seconds if self.seconds else math.nan

    def __str__(self) -> str:
        summary = f"{self.n_steps:,} steps at {self.steps_per_second:,.0f} a second"
        if not self.n_episodes:
            return f"{summary}, no finished episode"
        return (
            f"{summary}, {self.n_episodes:,} episodes: "
            f"return {self.mean_return:.4g} ± {self.std_return:.3g}, "
            f"length {self.mean_length:.4g} ± {self.std_length:.3g}"
        )


@dataclass(slots=True)
class Tally:
    """`CollectStats` while they grow."""

    n_steps: int = 0
    returns: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    seconds: float = 0.0

    def absorb(self, other: "Tally") -> None:
        """Add another tally to this one."""
        self.n_steps += other.n_steps
        self.returns += other.returns
        self.lengths += other.lengths
        self.seconds += other.seconds

    def stats(self) -> CollectStats:
        """The tally so far, in new memory."""
        return CollectStats(
            n_steps=self.n_steps,
            returns=np.array(self.returns, np.float64),
            lengths=np.array(self.lengths, np.int64),
            seconds=self.seconds,
        )


class Quota:
    """Which episodes count towards `n_episode`: the first few that each env begins.

    The choice is made before any has a length. The first to end would be the short ones.
    """

    def __init__(self, n_episode: int, under_way: list[bool]) -> None:
        share, rest = divmod(n_episode, len(under_way))
        self._left = [share + (env < rest) for env in range(len(under_way))]
        self._under_way = under_way

    def admits(self, env: int) -> bool:
        """Whether the episode that this env has just ended counts."""
        if self._under_way[env]:
            self._under_way[env] = False
            return False
        self._left[env] -= 1
        return self._left[env] >= 0
