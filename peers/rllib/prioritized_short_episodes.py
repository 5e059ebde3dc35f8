"""The prioritized buffer redraws short windows, and for ever if no episode has n_step steps."""

import threading

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers import PrioritizedEpisodeReplayBuffer

episode = SingleAgentEpisode(
    observations=[0, 1, 2], actions=[0, 1], rewards=[1, 1], terminated=True, len_lookback_buffer=0
)
buffer = PrioritizedEpisodeReplayBuffer(8)
buffer.add(episode)
buffer.sample(1, n_step=2)

thread = threading.Thread(target=lambda: buffer.sample(1, n_step=3), daemon=True)
thread.start()
thread.join(1)
print("Still sampling after a second:", thread.is_alive())
assert thread.is_alive()
