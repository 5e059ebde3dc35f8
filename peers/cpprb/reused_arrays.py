"""A prioritized sample overwrites the indexes and weights that the previous one returned."""

from cpprb import PrioritizedReplayBuffer

buffer = PrioritizedReplayBuffer(2, {"obs": {}}, alpha=1, eps=0)
buffer.add(obs=[0, 1], priorities=[1, 3])
first = buffer.sample(4, beta=1)
before = first["indexes"].tolist(), first["weights"].tolist()

buffer.update_priorities([0, 1], [3, 1])
buffer.sample(4, beta=1)
after = first["indexes"].tolist(), first["weights"].tolist()
print("The first batch's indexes and weights:", before, "and after the next sample:", after)
assert before[0] != after[0]
assert before[1] != after[1]
