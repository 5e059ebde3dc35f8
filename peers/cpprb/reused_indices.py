"""Indexes are slots, so an update that arrives late sets the priority of a newer step."""

from cpprb import PrioritizedReplayBuffer

buffer = PrioritizedReplayBuffer(2, {"obs": {}}, alpha=1, eps=0)
buffer.add(obs=[10, 11])
drawn = buffer.sample(2)["indexes"].copy()
buffer.add(obs=12)
buffer.update_priorities(drawn, [1e-9, 1])

seen = set(buffer.sample(64)["obs"].ravel().tolist())
print("Step 12 got the priority meant for step 10. Drawn:", seen)
assert seen == {11}
