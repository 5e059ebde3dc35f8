"""From n_step=4, a short window lowers the count of rows drawn.

So sample returns too many rows and, if all episodes are short, never returns.
"""

import threading

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import EpisodeReplayBuffer


def sample(steps):
    buffer = EpisodeReplayBuffer(64)
    buffer.add(
        SingleAgentEpisode(
            observations=[0] * (steps + 1),
            actions=[0] * steps,
            rewards=[1] * steps,
            len_lookback_buffer=0,
        )
    )
    return buffer.sample(200, batch_length_T=0, n_step=4, sample_episodes=True)


count = len(sample(steps=8))
thread = threading.Thread(target=sample, args=[1], daemon=True)
thread.start()
thread.join(1)
print("Asked for 200 rows and got", count)
print("With one step stored, still sampling after a second:", thread.is_alive())
assert count > 200
assert thread.is_alive()
