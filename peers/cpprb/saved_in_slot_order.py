"""save_transitions writes slots, not ages. After load_transitions, newer steps go first."""

import io

from cpprb import ReplayBuffer

saved, loaded = ReplayBuffer(3, {"obs": {}}), ReplayBuffer(3, {"obs": {}})
for step in range(4):
    saved.add(obs=step)
file = io.BytesIO()
saved.save_transitions(file)
file.seek(0)
loaded.load_transitions(file)
loaded.add(obs=4)

kept = sorted(loaded.get_all_transitions()["obs"].ravel().tolist())
print("The newest three steps are 2, 3 and 4. The loaded buffer holds", kept)
assert kept == [1, 2, 4]
