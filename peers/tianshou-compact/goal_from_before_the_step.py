"""With `ignore_obs_next`, an episode's last step gets the goal that was achieved before it."""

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


buffer = HERReplayBuffer(8, reward, horizon=2, future_k=float("inf"), ignore_obs_next=True)
buffer.add(step(0, terminated=True))

row = buffer.sample(1)[0][0]
print("the step achieved 1, but gets the goal", row.obs.desired_goal)
assert row.obs.desired_goal.tolist() == [0]
