"""HERReplayBuffer draws its goals from torch's global generator, not from its own."""

import torch
from tensordict import TensorDict
from torchrl.data import HERReplayBuffer, LazyTensorStorage


def step(goal, done):
    outcome = {"achieved_goal": [goal], "reward": [[0.0]], "done": [[done]]}
    return TensorDict({"desired_goal": [0], "next": outcome}, [1])


batches = []
for _ in range(2):
    buffer = HERReplayBuffer(
        lambda rows: rows["next", "reward"],
        her_ratio=1,
        strategy="future",
        achieved_goal_key=("next", "achieved_goal"),
        storage=LazyTensorStorage(8),
    )
    buffer.set_rng(torch.Generator().manual_seed(0))
    for goal in range(8):
        buffer.extend(step(goal, False))
    batches.append(buffer.sample(100))

same = {key: torch.equal(batches[0][key], batches[1][key]) for key in ("index", "desired_goal")}
print("With one seed, two buffers agree on:", same)
assert same == {"index": True, "desired_goal": False}
