"""`collect(n_episode=)` counts episodes as they end, and resets the envs when it has enough."""

import gymnasium
import numpy as np
from tianshou.algorithm.algorithm_base import Policy
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv


class Clock(gymnasium.Env):
    """Observes its time, pays 1 a step, and terminates after `length` steps."""

    observation_space = gymnasium.spaces.Box(0, 100, (1,))
    action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, length):
        self.length, self.resets = length, 0

    def reset(self, seed=None, options=None):
        self.t, self.resets = 0, self.resets + 1
        return np.zeros(1), {}

    def step(self, action):
        self.t += 1
        return np.full(1, self.t), 1.0, self.t == self.length, False, {}


class Idle(Policy):
    def forward(self, batch, state=None):
        return Batch(act=np.zeros(len(batch.obs), int))


def new_collector(*envs):
    vector_env = DummyVectorEnv([lambda env=env: env for env in envs])
    collector = Collector(Idle(Clock.action_space), vector_env, VectorReplayBuffer(100, len(envs)))
    collector.reset()
    return collector


collector = new_collector(Clock(3))
collector.collect(n_step=2)
steps = collector.collect(n_episode=1).n_collected_steps
print("an episode that began in an earlier call was counted after", steps, "step")
assert steps == 1

lengths = new_collector(Clock(1), Clock(5)).collect(n_episode=6).lens.tolist()
print("six episodes from a short and a long env have the lengths", lengths)
assert sorted(lengths) == [1, 1, 1, 1, 1, 5]

env = Clock(3)
new_collector(env).collect(n_episode=1)
print("resets for one episode, with the first and the one at its end:", env.resets)
assert env.resets == 3
