"""With priorities and Nstep, on_episode_end raises if no step came since the last call."""

from cpprb import PrioritizedReplayBuffer

buffer = PrioritizedReplayBuffer(4, {"rew": {}, "done": {}}, Nstep={"size": 2, "rew": "rew"})
buffer.add(rew=1, done=1)
buffer.on_episode_end()
error = None
try:
    buffer.on_episode_end()
except IndexError as raised:
    error = raised
print("The second call raised:", repr(error))
assert error
