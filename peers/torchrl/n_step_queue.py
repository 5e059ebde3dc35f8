"""The steps that wait inside MultiStepTransform survive empty(), and are not saved by dumps()."""

import tempfile

import torch
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.envs.transforms import MultiStepTransform


def steps(first, count):
    outcome = {"reward": torch.ones(count, 1), "done": torch.zeros(count, 1, dtype=torch.bool)}
    return TensorDict({"obs": torch.arange(first, first + count), "next": outcome}, [count])


original, loaded = (
    ReplayBuffer(storage=LazyTensorStorage(16), transform=MultiStepTransform(2, gamma=0.5))
    for _ in range(2)
)
original.extend(steps(0, 3))
with tempfile.TemporaryDirectory() as folder:
    original.dumps(folder)
    loaded.loads(folder)
    loaded.extend(steps(3, 3))
original.empty()
original.extend(steps(3, 3))

after_empty, after_loads = original[:]["obs"].tolist(), loaded[:]["obs"].tolist()
print("Steps 0 to 2 came before empty(). After it the buffer holds", after_empty)
print("The loaded buffer should hold steps 0 to 3. It holds", after_loads)
assert (after_empty, after_loads) == ([1, 2, 3], [0, 3])
