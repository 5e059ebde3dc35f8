"""A pickled vector HER buffer stops relabelling: its sub-buffers no longer share its arrays."""

import pickle

from tianshou.data import Batch, HERVectorReplayBuffer


def step(position, terminated=False):
    """One transition that achieves `position + 1`, while the desired goal is -1."""
    obs, obs_next = (
        {"observation": [p], "achieved_goal": [p], "desired_goal": [-1]}
        for p in (position, position + 1)
    )
    return Batch(obs=obs, act=0, rew=0.0, obs_next=obs_next, terminated=terminated, truncated=False)


def reward(achieved, goal):
    return (achieved == goal).all(axis=-1).astype(float)


buffer = HERVectorReplayBuffer(80, 2, compute_reward_fn=reward, horizon=5, future_k=4)
for t in range(40):
    buffer.add(Batch.stack([step(t, terminated=t % 5 == 4)] * 2))
loaded = pickle.loads(pickle.dumps(buffer))

before, after = ((each.sample(256)[0].obs.desired_goal != -1).sum() for each in (buffer, loaded))
print(f"relabelled rows in 256: {before} before saving, {after} after loading")
assert before > 0
assert after == 0
