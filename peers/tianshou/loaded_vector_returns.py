"""In a pickled vector buffer, sub-buffers read stale flags, and a reward is counted n times."""

import pickle

import numpy as np
import torch
from tianshou.algorithm.algorithm_base import Algorithm
from tianshou.data import Batch, VectorReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


def newest_return(buffer):
    """Add a step with reward 1 over an old episode's end, and compute its 3-step return."""
    buffer.add(Batch.stack([step(10, reward=1.0)] * 2))
    newest = np.array([0])
    rows = Algorithm.compute_nstep_return(
        buffer[newest], buffer, newest, lambda *_: torch.zeros(1, 1), gamma=1.0, n_step=3
    )
    return rows.returns.item()


buffer = VectorReplayBuffer(4, buffer_num=2)
for t in range(2):
    buffer.add(Batch.stack([step(t, terminated=True)] * 2))
loaded = pickle.loads(pickle.dumps(buffer))

returns = newest_return(buffer), newest_return(loaded)
print("the return in the original and in the loaded buffer:", returns)
assert returns == (1, 3)
