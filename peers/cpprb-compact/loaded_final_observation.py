"""With next_of, load_transitions replaces each final observation by the next episode's first."""

import io

from cpprb import ReplayBuffer

saved, loaded = (ReplayBuffer(8, {"obs": {}}, next_of="obs") for _ in range(2))
for first in 10, 20:
    saved.add(obs=first, next_obs=first + 1)
    saved.on_episode_end()
file = io.BytesIO()
saved.save_transitions(file)
file.seek(0)
loaded.load_transitions(file)

before, after = (b.get_all_transitions()["next_obs"].ravel().tolist() for b in (saved, loaded))
print("next_obs was", before, "and is", after, "after loading.")
assert (before, after) == ([11, 21], [20, 21])
