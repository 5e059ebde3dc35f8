"""With next_of and stack_compress, an episode that ends just after the wrap spoils a next_obs."""

import numpy as np
from cpprb import ReplayBuffer

buffer = ReplayBuffer(1000, {"obs": {"shape": (1, 4)}}, next_of="obs", stack_compress="obs")
for t in range(1001):  # The episode's last step is the first to be written to slot 0 again.
    buffer.add(obs=np.arange(t, t + 4), next_obs=np.arange(t + 1, t + 5))
buffer.on_episode_end()
buffer.add(obs=[-1, -1, -1, -1], next_obs=[-1, -1, -1, -2])

rows = buffer.get_all_transitions()
obs, next_obs = rows["obs"][999, 0].tolist(), rows["next_obs"][999, 0].tolist()
print("in the last slot, obs", obs, "has next_obs", next_obs)
assert obs == [999, 1000, 1001, 1002]
assert -1 in next_obs
