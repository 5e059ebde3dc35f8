"""After `reset`, an episode that goes on is padded as if it had just begun."""

from tianshou.data import Batch, ReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = ReplayBuffer(8, stack_num=2)
buffer.add(step(0))
buffer.reset(keep_statistics=True)
buffer.add(step(1))

print("the agent saw [0 1], and the buffer gives", buffer[:].obs[0])
assert buffer[:].obs[0].tolist() == [1, 1]
