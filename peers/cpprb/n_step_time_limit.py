"""With Nstep, the last rows of an episode get a filler as next_obs, also after a time limit.

Their done is 0, so the target bootstraps from that filler. Nothing tells that their windows are
short, so it also takes gamma**n.
"""

from cpprb import ReplayBuffer

window = {"size": 3, "gamma": 0.5, "rew": "rew", "next": "next_obs"}
buffer = ReplayBuffer(8, {"obs": {}, "rew": {}, "next_obs": {}, "done": {}}, Nstep=window)
for t in range(10, 14):
    buffer.add(obs=t, rew=1, next_obs=t + 1, done=0)
buffer.on_episode_end()

rows = {name: column.ravel().tolist() for name, column in buffer.get_all_transitions().items()}
print(rows)
print("next_obs should be 13, 14, 14, 14, and the last two windows hold 2 steps and 1.")
assert rows["next_obs"] == [13, 14, 1, 1]
assert rows["done"] == [0, 0, 0, 0]
assert rows.keys() == {"obs", "rew", "next_obs", "done"}
