"""`update` joins the target's open episode to the source's, for stacks, windows and goals alike."""

import numpy as np
from tianshou.data import Batch, ReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


target, source = ReplayBuffer(8, stack_num=2), ReplayBuffer(8, stack_num=2)
target.add(step(0))
source.add(step(100))
target.update(source)

print("the copy's stack is", target[:].obs[1])
print("the step after the target's own is", target.obs[target.next(np.array([0]))])
assert target[:].obs[1].tolist() == [0, 100]
assert target.next(np.array([0])).tolist() == [1]
