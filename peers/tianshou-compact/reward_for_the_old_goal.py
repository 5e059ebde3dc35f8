"""With `ignore_obs_next`, a relabelled row's reward is computed for the goal that it had before."""

from tianshou.data import Batch, HERReplayBuffer


def step(position, terminated=False):
    """One transition that achieves `position + 1`, while the desired goal is -1."""
    obs, obs_next = (
        {"observation": [p], "achieved_goal": [p], "desired_goal": [-1]}
        for p in (position, position + 1)
    )
    return Batch(obs=obs, act=0, rew=0.0, obs_next=obs_next, terminated=terminated, truncated=False)


def reward(achieved, goal):
    return (achieved == goal).all(axis=-1).astype(float)


buffer = HERReplayBuffer(8, reward, horizon=3, future_k=float("inf"), ignore_obs_next=True)
buffer.add(step(0))
buffer.add(step(1, terminated=True))

batch, indices = buffer.sample(64)
row = batch[indices == 0][0]
print("achieved", row.obs_next.achieved_goal, "goal", row.obs.desired_goal, "reward", row.rew)
assert row.obs_next.achieved_goal == row.obs.desired_goal
assert row.rew == 0
