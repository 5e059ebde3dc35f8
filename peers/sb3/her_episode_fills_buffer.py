"""A finished episode exactly as long as an env's share of a HER buffer can never be sampled."""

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


buffer = HerReplayBuffer(4, space, box, env, device="cpu")
add_episode(buffer, first=0, length=4)

try:
    outcome = buffer.sample(8)
except RuntimeError as error:
    outcome = error
print("all 4 steps of a finished episode are stored, and sample gives:", outcome)
assert "before the end of the first episode" in str(outcome)
