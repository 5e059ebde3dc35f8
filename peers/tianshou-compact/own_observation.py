"""With `ignore_obs_next`, an episode's last and newest steps get their own `obs` as `obs_next`."""

from tianshou.data import Batch, ReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = ReplayBuffer(8, ignore_obs_next=True)
buffer.add(step(0, terminated=True))
buffer.add(step(10))

print("[1 11] was added as obs_next, and the buffer gives", buffer[:].obs_next)
assert buffer[:].obs_next.tolist() == [0, 10]
