"""loads() loses the write head, so a full buffer joins its newest step to its oldest."""

import tempfile

import torch
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, ReplayBuffer, Sequence

saved, loaded = (
    ReplayBuffer(storage=LazyTensorStorage(4), sample_unit=Sequence(2)) for _ in range(2)
)
for obs in 10, 11, 12, 20, 21, 22:
    step = {"obs": torch.tensor([obs]), ("next", "done"): torch.tensor([[obs == 12]])}
    saved.extend(TensorDict(step, [1]))
with tempfile.TemporaryDirectory() as folder:
    saved.dumps(folder)
    loaded.loads(folder)
    before, after = (b.sample(200)["obs"].reshape(-1, 2).unique(dim=0) for b in (saved, loaded))

print("The sequences were", before.tolist(), "and are", after.tolist(), "after loading.")
assert [22, 12] not in before.tolist()
assert [22, 12] in after.tolist()
