"""A window that the episode's end cuts short has neither flag, so it bootstraps past the end."""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import EpisodeReplayBuffer

episode = SingleAgentEpisode(
    observations=[0, 1, 2, 3],
    actions=[0, 1, 2],
    rewards=[1, 1, 1],
    terminated=True,
    len_lookback_buffer=0,
)
buffer = EpisodeReplayBuffer(8)
buffer.add(episode)
rows = buffer.sample(100, batch_length_T=0, n_step=3, sample_episodes=True)

flags = {row.get_actions(0): row.is_terminated for row in rows}
print("Every window ends in the terminal observation 3. terminated by step:", flags)
assert {row.get_observations(1) for row in rows} == {3}
assert flags == {0: True, 1: False, 2: False}
