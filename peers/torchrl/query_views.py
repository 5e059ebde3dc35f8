"""query() returns views of the storage, so a write to either shows in the other."""

import torch
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, ReplayBuffer


def episode(obs):
    return TensorDict({"obs": torch.tensor([obs]), ("next", "done"): torch.tensor([[True]])}, [1])


buffer = ReplayBuffer(storage=LazyTensorStorage(1))
buffer.extend(episode(10))
[trajectory] = buffer.query()
buffer.extend(episode(20))
overwritten = trajectory.obs.item()
trajectory.obs.zero_()

print("The trajectory of 10 became", overwritten, "and the buffer now has", buffer[0]["obs"])
assert (overwritten, buffer[0]["obs"]) == (20, 0)
