"""add raises if it evicts the episode that got the last two steps, with another in between."""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import EpisodeReplayBuffer

first, other = (
    SingleAgentEpisode(observations=[0, 1], actions=[0], rewards=[1], len_lookback_buffer=0)
    for _ in range(2)
)
buffer = EpisodeReplayBuffer(3)
buffer.add([first, other])
rest = first.cut()
rest.add_env_step(2, 0, 1)
rest.add_env_step(3, 0, 1)
error = None
try:
    buffer.add(rest)
except IndexError as raised:
    error = raised
print("add raised:", repr(error))
assert error
