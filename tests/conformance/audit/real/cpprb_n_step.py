"""cpprb's n-step buffer, told of each episode's end as its docs ask.

A window that ends exactly on the terminal step comes back with `done` 0.
"""

import gymnasium as gym
import numpy as np
from cpprb import ReplayBuffer

np.random.seed(0)
env = gym.make("CartPole-v1")
env.action_space.seed(0)
buffer = ReplayBuffer(
    1000,
    {"obs": {"shape": 4}, "act": {}, "rew": {}, "next_obs": {"shape": 4}, "done": {}},
    Nstep={"size": 3, "gamma": 0.99, "rew": "rew", "next": "next_obs"},
)

obs, _ = env.reset(seed=0)
for step in range(2000):
    action = env.action_space.sample()
    next_obs, reward, terminated, truncated, _ = env.step(action)
    buffer.add(obs=obs, act=action, rew=reward, next_obs=next_obs, done=terminated)
    obs = next_obs
    if terminated or truncated:
        buffer.on_episode_end()
        obs, _ = env.reset()
    if step > 100 and step % 8 == 0:
        batch = buffer.sample(64)
print("finished")
