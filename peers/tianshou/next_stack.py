"""With `obs_next` stored, an episode's first next-stacks are padded with frame 1, not frame 0."""

from tianshou.data import Batch, ReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = ReplayBuffer(8, stack_num=4)
buffer.add(step(0))
buffer.add(step(1))

rows = buffer[:]
print("step 0 has obs_next", rows.obs_next[0], "but step 1 has obs", rows.obs[1])
assert rows.obs_next[0].tolist() == [1, 1, 1, 1]
assert rows.obs[1].tolist() == [0, 0, 0, 1]
