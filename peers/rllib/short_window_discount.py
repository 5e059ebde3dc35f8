"""A window that the episode's end cuts short still reports the full n_step.

The learners discount by gamma**n_step, so they undervalue the states before a time limit.
"""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import EpisodeReplayBuffer

episode = SingleAgentEpisode(
    observations=[0, 1, 2, 3],
    actions=[0, 1, 2],
    rewards=[1, 1, 1],
    truncated=True,
    len_lookback_buffer=0,
)
buffer = EpisodeReplayBuffer(8)
buffer.add(episode)
rows = buffer.sample(100, batch_length_T=0, n_step=3, sample_episodes=True)

reported = {
    row.get_observations(1) - row.get_observations(0): int(row.get_extra_model_outputs("n_step", 0))
    for row in rows
}
print("n_step by the window's true length:", reported)
assert reported == {1: 3, 2: 3, 3: 3}
