"""The prioritized buffer lets a lone episode overflow, but raises when its trees run out."""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import PrioritizedEpisodeReplayBuffer

episode = SingleAgentEpisode(
    observations=[0] * 10, actions=[0] * 9, rewards=[1] * 9, len_lookback_buffer=0
)
error = None
try:
    PrioritizedEpisodeReplayBuffer(4).add(episode)
except IndexError as raised:
    error = raised
print("Adding 9 steps at a capacity of 4 raised:", repr(error))
assert error
