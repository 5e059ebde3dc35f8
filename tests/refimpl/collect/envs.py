"""Small envs, and what a collector should make of them."""

import numpy as np
import pytest

from replayspec import BufferConfig, Collector, ReferenceBuffer

gym = pytest.importorskip("gymnasium")
MODES = ["NextStep", "SameStep", "Disabled"]


class Corridor(gym.Env):
    """Observes (episode, t), and pays t. Odd episodes are truncated and even ones terminate."""

    observation_space = gym.spaces.Box(-1, 1e6, (2,))
    action_space = gym.spaces.Box(-9, 9, (1,))

    def __init__(self, length=3):
        self.length, self.episode, self.t = length, -1, 0
        self.actions, self.closings = [], 0

    def reset(self, *, seed=None, options=None):
        self.episode, self.t, self.options = self.episode + 1, 0, options
        return np.float32([self.episode, 0]), {"t": -1}

    def step(self, action):
        self.t += 1
        self.actions.append(action.item())
        action[...] = 0
        ends, odd = self.t == self.length, self.episode % 2 == 1
        info = {"t": self.t, "deep": {"twice": 2 * self.t}, **({"won": True} if ends else {})}
        return np.float32([self.episode, self.t]), self.t, ends and not odd, ends and odd, info

    def close(self):
        self.closings += 1


def corridors(*lengths, mode="NextStep", **options):
    if mode is None:
        return Corridor(lengths[0])
    makers = [lambda length=length: Corridor(length) for length in lengths]
    return gym.vector.SyncVectorEnv(makers, autoreset_mode=mode, **options)


def follow(obs):
    return obs[:, 1:] + 1


def started(env, policy=follow, backend=ReferenceBuffer, config=None, **options):
    buffer = backend(BufferConfig.from_env(env, capacity=3000, **(config or {})))
    collector = Collector(env, policy, buffer, **options)
    collector.reset_env(seed=0)
    return collector, buffer


def rows(buffer, env):
    """One env's kept steps, oldest first, as lists."""
    steps = []
    for episode in (each for each in buffer.episodes() if each.env == env):
        obs = episode.observations.tolist()
        for t in range(len(episode)):
            flags = [t == len(episode) - 1 and f for f in (episode.terminated, episode.truncated)]
            steps.append(
                [obs[t], episode.actions[t].tolist(), episode.rewards[t], obs[t + 1], *flags]
            )
    return steps
