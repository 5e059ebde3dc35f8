"""With Nstep, save_transitions leaves out the steps that still wait for their window."""

import io

from cpprb import ReplayBuffer

saved, loaded = (
    ReplayBuffer(8, {"obs": {}, "rew": {}, "done": {}}, Nstep={"size": 2, "rew": "rew"})
    for _ in range(2)
)
for step in range(2):
    saved.add(obs=step, rew=1, done=0)
file = io.BytesIO()
saved.save_transitions(file)
file.seek(0)
loaded.load_transitions(file)

kept = []
for buffer in saved, loaded:
    buffer.add(obs=2, rew=1, done=1)
    buffer.on_episode_end()
    kept.append(buffer.get_all_transitions()["obs"].ravel().tolist())
print("The saved buffer went on to hold", kept[0], "and the loaded one", kept[1])
assert kept == [[0, 1, 2], [0, 2]]
