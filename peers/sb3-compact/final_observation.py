"""With `optimize_memory_usage`, the next episode's first observation replaces the final one."""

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


add(0, done=True)
add(100)

batch = buffer.sample(256)
after_end = set(batch.next_observations[batch.observations == 0].tolist())
print("the episode ended in 1, and its next observation comes back as", after_end)
assert after_end == {100}
