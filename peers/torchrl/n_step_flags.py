"""MultiStepTransform moves the next observation but not the flags, so targets pass the end."""

import torch
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.envs.transforms import MultiStepTransform
from torchrl.objectives.value.functional import td0_return_estimate

t = torch.arange(7.0)[:, None]
outcome = {"obs": t + 1, "reward": torch.zeros(7, 1), "done": t == 3, "terminated": t == 3}
buffer = ReplayBuffer(storage=LazyTensorStorage(8), transform=MultiStepTransform(3, gamma=0.5))
buffer.extend(TensorDict({"obs": t, "next": outcome}, [7]))

rows = buffer[:]["next"]
targets = td0_return_estimate(0.5**3, torch.ones(4, 1), rows["reward"], rows["terminated"])
print("Observation 4 is terminal. Next observations:", rows["obs"].ravel().tolist())
print("terminated:", rows["terminated"].ravel().tolist(), "targets:", targets.ravel().tolist())
assert rows["obs"].ravel().tolist() == [3, 4, 4, 4]
assert rows["terminated"].ravel().tolist() == [False, False, False, True]
assert targets[1] > 0
