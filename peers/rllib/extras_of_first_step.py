"""EpisodeReplayBuffer gives every transition the extra model outputs of its episode's first."""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import EpisodeReplayBuffer

episode = SingleAgentEpisode(
    observations=[0, 1, 2, 3],
    actions=[0, 1, 2],
    rewards=[1, 1, 1],
    extra_model_outputs={"logp": [-10, -11, -12]},
    len_lookback_buffer=0,
)
buffer = EpisodeReplayBuffer(8)
buffer.add(episode)
rows = buffer.sample(
    100, batch_length_T=0, n_step=1, sample_episodes=True, include_extra_model_outputs=True
)

seen = {row.get_actions(0): row.get_extra_model_outputs("logp", 0) for row in rows}
print("logp by step should be -10, -11, -12. It is", seen)
assert seen == {0: -10, 1: -10, 2: -10}
