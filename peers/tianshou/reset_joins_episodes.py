"""`reset_env` in mid-episode leaves that episode open, so the next one is joined to it."""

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
collector.reset_env()
stats = collector.collect(n_step=3)

print("every episode has 3 steps, and the collector reports", stats.lens, stats.returns)
print("the step that follows the reset one in the buffer:", collector.buffer.next(np.array([1])))
assert stats.lens.tolist() == stats.returns.tolist() == [5]
assert collector.buffer.next(np.array([1])).tolist() == [2]
