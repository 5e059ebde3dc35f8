"""`reset` keeps a HER buffer's episode index, so cleared steps are still sampled."""

from types import SimpleNamespace

import numpy as np
from gymnasium.spaces import Box, Dict
from stable_baselines3 import HerReplayBuffer

box = Box(-np.inf, np.inf, (1,))
space = Dict(observation=box, achieved_goal=box, desired_goal=box)
env = SimpleNamespace(env_method=lambda name, achieved, *_, **__: [np.zeros(len(achieved))])


def add_episode(buffer, first, length):
    for t in range(length):
        obs, next_obs = ({key: np.array([[first + t + k]]) for key in space} for k in (0, 1))
        buffer.add(obs, next_obs, np.zeros((1, 1)), np.zeros(1), np.array([t == length - 1]), [{}])


buffer = HerReplayBuffer(16, space, box, env, device="cpu", goal_selection_strategy="final")
add_episode(buffer, first=0, length=2)
add_episode(buffer, first=10, length=2)
buffer.reset()
add_episode(buffer, first=100, length=1)

seen = set(buffer.sample(256).observations["observation"].flatten().tolist())
print("only 100 was added after the reset, and sampling gives", sorted(seen))
assert {10, 11} <= seen
