"""MultiStepTransform keeps the caller's tensors from the first extend, not copies of them."""

import torch
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.envs.transforms import MultiStepTransform

outcome = {"reward": torch.ones(1, 1), "done": torch.zeros(1, 1, dtype=torch.bool)}
step = TensorDict({"obs": torch.tensor([10]), "next": outcome}, [1])
buffer = ReplayBuffer(storage=LazyTensorStorage(8), transform=MultiStepTransform(2, gamma=0.5))
for _ in range(4):
    buffer.extend(step)
    step["obs"].add_(1)

print("The first two steps were 10 and 11. The buffer holds", buffer[:]["obs"].tolist())
assert buffer[:]["obs"].tolist() == [11, 11]
