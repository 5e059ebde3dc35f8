"""`reset` also forgets the largest priority, so new steps start from 1 again."""

import numpy as np
from tianshou.data import Batch, PrioritizedReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = PrioritizedReplayBuffer(4, alpha=1, beta=1)
buffer.add(step(0))
buffer.update_weight(np.array([0]), np.array([20.0]))
buffer.reset(keep_statistics=True)
buffer.add(step(1))

print("a step has held 20, and the new one gets", buffer.weight[0])
assert buffer.weight[0] == 1
