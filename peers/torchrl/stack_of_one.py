"""On stored steps with next observations, CatFrames raises for N=1."""

import torch
from tensordict import TensorDict
from torchrl.envs.transforms import CatFrames

flags = torch.zeros(3, 1, dtype=torch.bool)
steps = TensorDict({"obs": flags, "next": {"obs": flags, "done": flags}}, [3], names=["time"])
error = None
try:
    CatFrames(1, dim=-1, in_keys=["obs", ("next", "obs")])(steps)
except IndexError as raised:
    error = raised
print("CatFrames raised:", repr(error))
assert error
