"""Adapters for old releases of tianshou, whose calls differ from today's."""

import numpy as np
from tianshou import data

from replayspec import Profile, Unsupported


class Hindsight:
    """`HERReplayBuffer` in 0.4.11 and 0.5.0."""

    profile = Profile(
        features={"hindsight", "len"},
        pinned={"hindsight.strategy": "future"},
        relabelling="episode",
    )

    def __init__(self, config, compute_reward=None):
        if config.hindsight is None:
            self.buffer = data.ReplayBuffer(config.capacity)
        else:
            rest = 1 - config.hindsight.probability
            self.buffer = data.HERReplayBuffer(
                config.capacity,
                compute_reward,
                horizon=config.capacity + 1,
                future_k=1 / rest if rest else np.inf,
            )

    def add(self, obs, action, reward, next_obs, terminated, truncated):
        flags = {"terminated": terminated, "truncated": truncated}
        self.buffer.add(
            data.Batch(obs=obs, act=action, rew=reward, obs_next=next_obs, **flags), [0]
        )

    def sample(self, n):
        batch, _ = self.buffer.sample(n)
        return {
            "obs": batch.obs,
            "action": batch.act,
            "reward": batch.rew,
            "next_obs": batch.obs_next,
            "terminated": batch.terminated,
            "truncated": batch.truncated,
        }

    def __len__(self):
        return len(self.buffer)


class Merging:
    """`ReplayBuffer` in 0.2.4 and 0.2.5, which have one `done` flag."""

    profile = Profile(
        features={"stack", "update", "len"},
        pinned={"stack.pad": "repeat", "stack.keys": None, "stack.size": [2, 3, 4]},
    )

    def __init__(self, config, compute_reward=None):
        if config.obs.shape == () or config.action.shape == ():
            raise Unsupported("it stores scalars in dtypes of its own choice")
        self.buffer = data.ReplayBuffer(config.capacity, config.stack.size if config.stack else 0)

    def add(self, obs, action, reward, next_obs, terminated, truncated):
        self.buffer.add(obs[0], action[0], reward[0], terminated[0] or truncated[0], next_obs[0])

    def sample(self, n):
        batch, _ = self.buffer.sample(n)
        return {
            "obs": batch.obs,
            "action": batch.act,
            "reward": batch.rew,
            "next_obs": batch.obs_next,
            "terminated": batch.done,
        }

    def update(self, other):
        self.buffer.update(other.buffer)

    def __len__(self):
        return len(self.buffer)
