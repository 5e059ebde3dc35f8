"""The oldest kept step's stack is padded as if its episode began there, in a copy too."""

from tianshou.data import Batch, ReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer, copy = ReplayBuffer(3, stack_num=2), ReplayBuffer(8, stack_num=2)
for t in range(4):
    buffer.add(step(t))
copy.update(buffer)

print("the agent saw [0 1], and the buffers give", buffer[:].obs[0], "and", copy[:].obs[0])
assert buffer[:].obs[0].tolist() == copy[:].obs[0].tolist() == [1, 1]
