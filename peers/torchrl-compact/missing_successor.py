"""NextStateReconstructor fills in NaN where a step's successor is not a stored row."""

import torch
from tensordict import TensorDict
from torchrl.envs.transforms import NextStateReconstructor

obs = torch.tensor([10.0, 11.0, 20.0, 21.0])
steps = TensorDict({"observation": obs, ("next", "done"): (obs == 11)[:, None]}, [4])
following = NextStateReconstructor(traj_key=None)(steps)["next", "observation"]

print("An episode ends after 11, and 21 is the newest step. Next observations:", following)
assert following.isnan().tolist() == [False, True, False, True]
