"""A buffer that stacks its samples with CatFrames cannot be saved."""

import tempfile

import torch
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer
from torchrl.envs.transforms import CatFrames

cat_frames = CatFrames(2, dim=-1, in_keys=["obs"], reset_key="_reset")
stacking, sampler = cat_frames.make_rb_transform_and_sampler(4)
buffer = TensorDictReplayBuffer(storage=LazyTensorStorage(100), sampler=sampler, transform=stacking)
frames, flags = torch.zeros(20, 1), torch.zeros(20, 1, dtype=torch.bool)
steps = {"obs": frames, "next": {"obs": frames, "done": flags}}
buffer.extend(TensorDict(steps, [20]))
error = None
with tempfile.TemporaryDirectory() as folder:
    try:
        buffer.dumps(folder)
    except ValueError as raised:
        error = raised
print("dumps raised:", repr(error)[:100])
assert "uninitialized parameter" in str(error)
