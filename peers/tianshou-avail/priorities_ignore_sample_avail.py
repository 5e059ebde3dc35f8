"""A prioritized buffer accepts `sample_avail`, and still draws steps with incomplete stacks."""

from tianshou.data import Batch, PrioritizedReplayBuffer, ReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


options = {"stack_num": 2, "sample_avail": True}
buffers = ReplayBuffer(8, **options), PrioritizedReplayBuffer(8, alpha=0.6, beta=0.4, **options)
for buffer in buffers:
    buffer.add(step(0))
    buffer.add(step(1))

uniform, prioritized = (set(buffer.sample(256)[1].tolist()) for buffer in buffers)
print("steps drawn without priorities:", uniform, "and with them:", prioritized)
assert (uniform, prioritized) == ({1}, {0, 1})
