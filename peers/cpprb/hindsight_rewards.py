"""HindsightReplayBuffer stores no reward from the env: reward_func also prices the real goal."""

import numpy as np
from cpprb import HindsightReplayBuffer

buffer = HindsightReplayBuffer(
    8,
    {"obs": {}, "act": {}, "next_obs": {}},
    max_episode_len=4,
    reward_func=lambda achieved, action, goal: -np.abs(achieved - goal),
    strategy="final",
    prioritized=False,
)
buffer.add(obs=0, act=0, next_obs=1, rew=100)
buffer.on_episode_end(goal=5)

rows = buffer.get_all_transitions()
print("The env paid 100. The row with the real goal has", rows["rew"][0])
assert (rows["goal"][0], rows["rew"][0]) == (5, -4)
