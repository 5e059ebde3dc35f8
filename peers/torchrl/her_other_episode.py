"""In a full HERReplayBuffer, steps in the last slots get goals from the episode before theirs."""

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
    storage=LazyTensorStorage(5),
)
for goal, done in (10, False), (11, False), (12, True), (20, False), (21, False), (22, True):
    buffer.extend(step(goal, done))

rows = buffer.sample(200)
steps = rows["next", "achieved_goal"]
goals = {each: set(rows["desired_goal"][steps == each].tolist()) for each in steps.tolist()}
print("Steps 20 to 22 are one episode, whose final goal is 22. Goals by step:", goals)
assert goals[20] == goals[21] == {12}
