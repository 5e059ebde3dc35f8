"""On stored steps, CatFrames with constant padding turns bool frames into int64."""

import torch
from tensordict import TensorDict
from torchrl.envs.transforms import CatFrames

flags = torch.zeros(3, 1, dtype=torch.bool)
steps = TensorDict({"obs": flags, "next": {"obs": flags, "done": flags}}, [3], names=["time"])
stacks = CatFrames(2, dim=-1, in_keys=["obs"], padding="constant")(steps)["obs"]

print("Stacks of bool frames have", stacks.dtype)
assert stacks.dtype == torch.int64
