"""Once an open episode was evicted, its later transitions count t_started from 0 again."""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import EpisodeReplayBuffer

first, other = (
    SingleAgentEpisode(
        observations=[0, 1, 2], actions=[0, 1], rewards=[1, 1], len_lookback_buffer=0
    )
    for _ in range(2)
)
buffer = EpisodeReplayBuffer(3)
buffer.add([first, other])
rest = first.cut()
rest.add_env_step(3, 2, 1)
buffer.add(rest)

rows = buffer.sample(100, batch_length_T=0, n_step=1, sample_episodes=True)
times = {row.t_started for row in rows if row.id_ == first.id_}
print("The chunk has t_started", rest.t_started, "and its transition has", times)
assert (rest.t_started, times) == (2, {0})
