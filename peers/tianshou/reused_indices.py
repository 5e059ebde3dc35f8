"""Handles are slots, so a late priority update reaches the step that took the slot over."""

import numpy as np
from tianshou.data import Batch, PrioritizedReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = PrioritizedReplayBuffer(1, alpha=1, beta=1)
buffer.add(step(0))
_, indices = buffer.sample(1)
buffer.add(step(1))
buffer.update_weight(indices, np.array([9.0]))

print("the update was for step 0, and step", buffer[:].obs[0], "now has", buffer.weight[0])
assert np.isclose(buffer.weight[0], 9)
