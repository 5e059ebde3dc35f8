"""With Nstep, a window that ends exactly on the terminal step is not marked done."""

from cpprb import ReplayBuffer

window = {"size": 3, "gamma": 0.5, "rew": "rew", "next": "next_obs"}
buffer = ReplayBuffer(8, {"obs": {}, "rew": {}, "next_obs": {}, "done": {}}, Nstep=window)
for t in range(4):
    buffer.add(obs=t, rew=1, next_obs=t + 1, done=t == 3)
buffer.on_episode_end()

rows = {name: column.ravel().tolist() for name, column in buffer.get_all_transitions().items()}
print(rows)
print("Step 1 leads to the terminal observation 4, so done should be 0, 1, 1, 1.")
assert (rows["next_obs"][1], rows["done"]) == (4, [0, 0, 1, 1])
