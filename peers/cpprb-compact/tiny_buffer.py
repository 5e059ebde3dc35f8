"""With next_of and stack_compress, a buffer about as small as a stack returns stale next_obs."""

from cpprb import ReplayBuffer

buffer = ReplayBuffer(3, {"obs": {"shape": (1, 2)}}, next_of="obs", stack_compress="obs")
for t in range(4):
    buffer.add(obs=[t, t + 1], next_obs=[t + 1, t + 2])

rows = buffer.get_all_transitions()
print("obs", rows["obs"][:, 0].tolist(), "have next_obs", rows["next_obs"][:, 0].tolist())
assert (rows["next_obs"] != rows["obs"] + 1).any()
