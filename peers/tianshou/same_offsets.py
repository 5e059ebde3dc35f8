"""Every env of a vector buffer draws the same time offsets: all sub-buffers get one seed."""

import numpy as np
from tianshou.data import Batch, VectorReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = VectorReplayBuffer(400, buffer_num=4)
for t in range(100):
    buffer.add(Batch.stack([step(t)] * 4))

batch, indices = buffer.sample(64)
offsets = np.array([batch.obs[indices // 100 == env][:8] for env in range(4)])
print("the first time offsets drawn from each env:", offsets, sep="\n")
assert (offsets == offsets[0]).all()
