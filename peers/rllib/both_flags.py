"""A last chunk that is both terminated and truncated loses truncated when it is joined on."""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import EpisodeReplayBuffer

chunk = SingleAgentEpisode(observations=[0, 1], actions=[0], rewards=[1], len_lookback_buffer=0)
buffer = EpisodeReplayBuffer(8)
buffer.add(chunk)
chunk = chunk.cut()
chunk.add_env_step(2, 0, 1, terminated=True, truncated=True)
buffer.add(chunk)

stored = buffer.episodes[0]
print("terminated:", stored.is_terminated, "truncated:", stored.is_truncated)
assert chunk.is_truncated
assert not stored.is_truncated
