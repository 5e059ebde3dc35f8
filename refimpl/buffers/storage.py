"""What the reference keeps: for each env, episodes of steps and frames."""

from collections import deque
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from replayspec.runtime.exchange import EnvState
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.tree import Tree, stack, take


def stack_times(config: BufferConfig, t: int) -> range:
    """The `t` of each real frame in the stack that ends with frame `t`."""
    return range(max(0, t - config.lookback), t + 1)


@dataclass(eq=False, slots=True)
class Step:
    """One kept step. It leads from frame `t` of its episode to frame `t + 1`."""

    id: int
    episode: "StoredEpisode"
    t: int
    action: Tree
    reward: float
    terminated: bool
    truncated: bool
    extras: dict[str, Tree]


@dataclass(eq=False, slots=True)
class StoredEpisode:
    """An episode's kept steps, and the frames that they need, both by `t`."""

    id: int
    env: int
    start: int
    """The `t` of the oldest kept step."""
    stop: int
    """The `t` after the newest step."""
    frames: dict[int, Tree]
    steps: dict[int, Step] = field(default_factory=dict)

    def export(self, lookback: int) -> Episode:
        """A copy of the kept steps."""
        steps = [self.steps[t] for t in range(self.start, self.stop)]
        earlier = [self.frames[t] for t in range(max(0, self.start - lookback), self.start)]
        return Episode(
            id=self.id,
            env=self.env,
            t_start=self.start,
            observations=stack([self.frames[t] for t in range(self.start, self.stop + 1)]),
            actions=stack([step.action for step in steps]),
            rewards=np.array([step.reward for step in steps], np.float32),
            extras=stack([step.extras for step in steps]),
            terminated=steps[-1].terminated,
            truncated=steps[-1].truncated,
            earlier_frames=stack(earlier) if earlier else None,
        )


@dataclass(eq=False)
class Lane:
    """One env's part of the buffer."""

    config: BufferConfig
    env: int
    steps: deque[Step] = field(default_factory=deque)
    """The kept steps, oldest first."""
    open_episode: StoredEpisode | None = None
    """The episode that the env's next step continues."""
    final_obs: Tree | None = None
    """While a reset-only row is expected: the final observation, which is that row's `obs`."""
    steps_added: int = 0
    episodes_begun: int = 0

    def id_of(self, number: int) -> int:
        """The id of this env's step or episode with that number, from 0. No two envs share one."""
        return 1 + number * self.config.num_envs + self.env

    def begin_episode(self, frames: dict[int, Tree]) -> StoredEpisode:
        """Open an episode whose next step starts from the last of `frames`."""
        t = max(frames)
        self.open_episode = StoredEpisode(self.id_of(self.episodes_begun), self.env, t, t, frames)
        self.episodes_begun += 1
        return self.open_episode

    def append(self, step: Step, next_obs: Tree) -> None:
        """Keep the next step of the open episode."""
        episode = step.episode
        episode.steps[step.t] = step
        episode.frames[step.t + 1] = next_obs
        episode.stop += 1
        self.steps.append(step)
        self.steps_added += 1
        if step.terminated or step.truncated:
            self.open_episode = None

    def evict(self) -> Step:
        """Forget the oldest step, and the one frame that no later stack reaches."""
        step = self.steps.popleft()
        episode = step.episode
        del episode.steps[step.t]
        episode.frames.pop(step.t - self.config.lookback, None)
        episode.start += 1
        return step

    def state(self) -> EnvState:
        """What this lane holds besides its steps."""
        episode, frames = self.open_episode, None
        if episode is not None and not self.steps:
            frames = stack([episode.frames[t] for t in stack_times(self.config, episode.stop)])
        return EnvState(
            steps_added=self.steps_added,
            episodes_begun=self.episodes_begun,
            open_t=0 if episode is None else episode.stop,
            open_frames=frames,
            final_obs=self.final_obs,
        )

    def resume(self, state: EnvState) -> None:
        """Take over the state of a lane that keeps no steps."""
        state = deepcopy(state)
        if state.open_t:
            self.episodes_begun = state.episodes_begun - 1
            times = stack_times(self.config, state.open_t)
            self.begin_episode({t: take(state.open_frames, i) for i, t in enumerate(times)})
        self.steps_added, self.episodes_begun = state.steps_added, state.episodes_begun
        self.final_obs = state.final_obs
