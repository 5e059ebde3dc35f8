"""Actions from a float64 space are stored as float32."""

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.buffers import ReplayBuffer

space = Box(-1, 1, (1,), np.float64)
buffer = ReplayBuffer(4, space, space, device="cpu")
value = np.array([[0.1]])
buffer.add(value, value, value, np.zeros(1), np.zeros(1), [{}])

action = buffer.sample(1).actions.numpy()
print(f"0.1 was added, and {action.item()} came back as {action.dtype}")
assert action.dtype == np.float32
assert action.item() != 0.1
