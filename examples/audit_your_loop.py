"""Linear Q-learning on four CartPoles. It runs without an error, and it has a common mistake."""

import random
from collections import deque

import gymnasium
import numpy as np

random.seed(0)
envs = gymnasium.make_vec("CartPole-v1", 4, vectorization_mode="sync")
envs.action_space.seed(0)
memory, weights = deque(maxlen=2000), np.zeros((2, 4))

obs, _ = envs.reset(seed=0)
for step in range(500):
    greedy = (obs @ weights.T).argmax(1)
    actions = envs.action_space.sample() if random.random() < 0.5 else greedy
    next_obs, rewards, terminated, truncated, _ = envs.step(actions)
    memory.extend(zip(obs, actions, rewards, next_obs, terminated, strict=True))
    obs = next_obs

    if step >= 150:
        s, a, r, s2, done = map(np.array, zip(*random.sample(memory, 32), strict=True))
        targets = r + 0.99 * ~done * (s2 @ weights.T).max(1)
        errors = targets - (s * weights[a]).sum(1)
        np.add.at(weights, a, 0.001 * errors[:, None] * s)

print("trained")
