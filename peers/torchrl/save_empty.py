"""A buffer with a lazy storage cannot be saved before its first write."""

import tempfile

from torchrl.data import LazyTensorStorage, ReplayBuffer

error = None
with tempfile.TemporaryDirectory() as folder:
    try:
        ReplayBuffer(storage=LazyTensorStorage(4)).dumps(folder)
    except RuntimeError as raised:
        error = raised
print("dumps raised:", repr(error))
assert "non-initialized" in str(error)
