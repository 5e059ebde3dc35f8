"""With stack_compress, load_transitions lets each episode's first stack overwrite the last ones."""

import io

from cpprb import ReplayBuffer

saved, loaded = (
    ReplayBuffer(8, {"obs": {"shape": (1, 2)}}, stack_compress="obs") for _ in range(2)
)
for first in 10, 20:
    saved.add(obs=[first, first])
    saved.add(obs=[first, first + 1])
    saved.on_episode_end()
file = io.BytesIO()
saved.save_transitions(file)
file.seek(0)
loaded.load_transitions(file)

before, after = (b.get_all_transitions()["obs"][:, 0].tolist() for b in (saved, loaded))
print("The stacks were", before, "and are", after, "after loading.")
assert (before[1], after[1]) == ([10, 11], [10, 20])
