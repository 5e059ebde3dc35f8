"""HERReplayBuffer keeps its episode ends if exactly one lap is written between two samples."""

from tensordict import TensorDict
from torchrl.data import HERReplayBuffer, LazyTensorStorage


def step(goal, done):
    outcome = {"achieved_goal": [goal], "reward": [[0.0]], "done": [[done]]}
    return TensorDict({"desired_goal": [0], "next": outcome}, [1])


buffer = HERReplayBuffer(
    lambda rows: rows["next", "reward"],
    her_ratio=1,
    strategy="final",
    achieved_goal_key=("next", "achieved_goal"),
    storage=LazyTensorStorage(3),
)
for goal, done in (10, True), (20, False), (21, True):
    buffer.extend(step(goal, done))
buffer.sample(1)
for goal, done in (30, False), (31, False), (32, True):
    buffer.extend(step(goal, done))

rows = buffer.sample(200)
steps = rows["next", "achieved_goal"]
goals = {each: set(rows["desired_goal"][steps == each].tolist()) for each in steps.tolist()}
print("Steps 30 to 32 are one episode, whose final goal is 32. Goals by step:", goals)
assert goals[30] == {30}
