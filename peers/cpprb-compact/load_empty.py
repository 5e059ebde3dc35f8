"""With next_of, loading what an empty buffer saved raises."""

import io

from cpprb import ReplayBuffer

saved, loaded = (ReplayBuffer(8, {"obs": {}}, next_of="obs") for _ in range(2))
file = io.BytesIO()
saved.save_transitions(file)
file.seek(0)
error = None
try:
    loaded.load_transitions(file)
except IndexError as raised:
    error = raised
print("load_transitions raised:", repr(error))
assert error
