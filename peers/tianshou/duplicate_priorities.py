"""A value that a later duplicate overwrites still becomes the priority of new steps."""

import numpy as np
from tianshou.data import Batch, PrioritizedReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = PrioritizedReplayBuffer(4, alpha=1, beta=1)
buffer.add(step(0))
buffer.update_weight(np.array([0, 0]), np.array([100.0, 2.0]))
buffer.add(step(1))

priorities = buffer.weight[np.arange(2)]
print("no step has held more than 2, and the priorities are", priorities)
assert np.allclose(priorities, [2, 100])
