"""Priorities that are added together start again from the first where the ring wraps.

With Nstep, on_episode_end adds the waiting steps in this way.
"""

from cpprb import PrioritizedReplayBuffer

buffer = PrioritizedReplayBuffer(2, {"obs": {}}, alpha=1, eps=0)
buffer.add(obs=10)
buffer.add(obs=[11, 12], priorities=[1, 3])

drawn = buffer.sample(400)["obs"].ravel().tolist()
print("Of 400 rows, 300 should be step 12. It came", drawn.count(12), "times.")
assert abs(drawn.count(12) - 200) <= 1
