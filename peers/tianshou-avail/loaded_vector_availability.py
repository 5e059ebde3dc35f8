"""In a pickled vector buffer, `sample_avail` goes by the flags as they were when it was saved."""

import pickle

from tianshou.data import Batch, VectorReplayBuffer


def step(obs, terminated=False, reward=0.0):
    """One transition from `obs` to `obs + 1`."""
    flags = {"terminated": terminated, "truncated": False}
    return Batch(obs=obs, act=0, rew=reward, obs_next=obs + 1, **flags)


buffer = VectorReplayBuffer(8, buffer_num=2, stack_num=2, sample_avail=True)
buffer.add(Batch.stack([step(0)] * 2))
loaded = pickle.loads(pickle.dumps(buffer))
for each in (buffer, loaded):
    each.add(Batch.stack([step(1, terminated=True)] * 2))
    each.add(Batch.stack([step(10)] * 2))

stacks = [set(map(tuple, each.sample(256)[0].obs.tolist())) for each in (buffer, loaded)]
print("stacks from the original and from the loaded buffer:", stacks)
assert stacks == [{(0, 1)}, {(0, 1), (10, 10)}]
