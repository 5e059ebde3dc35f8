"""`optimize_memory_usage` rules out timeout handling, so a time limit reads as a termination."""

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.buffers import ReplayBuffer

space = Box(-np.inf, np.inf, (1,))
buffer = ReplayBuffer(
    8, space, space, device="cpu", optimize_memory_usage=True, handle_timeout_termination=False
)


def add(obs, done=False, timeout=False):
    arrays = np.array([[obs]]), np.array([[obs + 1]]), np.zeros((1, 1)), np.zeros(1)
    buffer.add(*arrays, np.array([done]), [{"TimeLimit.truncated": timeout}])


add(0, done=True, timeout=True)

print("the step was cut off by a time limit, and dones is", buffer.sample(1).dones.item())
assert buffer.sample(1).dones.item() == 1
