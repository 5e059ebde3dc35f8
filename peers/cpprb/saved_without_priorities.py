"""save_transitions writes no priorities, so every loaded step has the same one."""

import io

from cpprb import PrioritizedReplayBuffer

saved, loaded = (PrioritizedReplayBuffer(2, {"obs": {}}, alpha=1, eps=0) for _ in range(2))
saved.add(obs=[0, 1], priorities=[1, 3])
file = io.BytesIO()
saved.save_transitions(file)
file.seek(0)
loaded.load_transitions(file)

counts = [buffer.sample(400)["obs"].sum() for buffer in (saved, loaded)]
print("Of 400 rows, step 1 made up", counts[0], "before and", counts[1], "after loading.")
assert abs(counts[0] - 300) <= 1
assert abs(counts[1] - 200) <= 1
