"""Prioritized and HER buffers draw from NumPy's global generator, whatever `random_seed` says."""

import pickle

import numpy as np
from tianshou.data import Batch, HERReplayBuffer, PrioritizedReplayBuffer


def step(position, terminated=False):
    """One transition that achieves `position + 1`, while the desired goal is -1."""
    obs, obs_next = (
        {"observation": [p], "achieved_goal": [p], "desired_goal": [-1]}
        for p in (position, position + 1)
    )
    return Batch(obs=obs, act=0, rew=0.0, obs_next=obs_next, terminated=terminated, truncated=False)


def reward(achieved, goal):
    return (achieved == goal).all(axis=-1).astype(float)


for buffer in (
    PrioritizedReplayBuffer(50, alpha=0.6, beta=0.4, random_seed=0),
    HERReplayBuffer(50, reward, horizon=10, future_k=2, random_seed=0),
):
    for t in range(50):
        buffer.add(step(t, terminated=t % 10 == 9))
    copy = pickle.loads(pickle.dumps(buffer))

    np.random.seed(0)
    first, second = (each.sample(64)[0].obs for each in (buffer, copy))
    same = (first.observation == second.observation) & (first.desired_goal == second.desired_goal)
    print(f"{type(buffer).__name__} and its pickled copy agree on {same.sum()} of 64 rows")
    assert not same.all()
