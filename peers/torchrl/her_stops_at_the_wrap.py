"""HERReplayBuffer takes no goal from across the end of the storage."""

from tensordict import TensorDict
from torchrl.data import HERReplayBuffer, LazyTensorStorage


def step(goal, done):
    outcome = {"achieved_goal": [goal], "reward": [[0.0]], "done": [[done]]}
    return TensorDict({"desired_goal": [0], "next": outcome}, [1])


buffer = HERReplayBuffer(
    lambda rows: rows["next", "reward"],
    her_ratio=1,
    strategy="future",
    achieved_goal_key=("next", "achieved_goal"),
    storage=LazyTensorStorage(3),
)
for goal in range(10, 14):
    buffer.extend(step(goal, False))

rows = buffer.sample(200)
steps = rows["next", "achieved_goal"]
goals = {each: set(rows["desired_goal"][steps == each].tolist()) for each in steps.tolist()}
print("Steps 11 to 13 are kept, and are one episode. Goals by step:", goals)
assert 13 not in goals[11] | goals[12]
