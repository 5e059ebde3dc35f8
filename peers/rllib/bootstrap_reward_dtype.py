"""Adding and removing the bootstrap step turns float32 rewards into float64."""

import numpy as np
from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.postprocessing import episodes as helpers

episode = SingleAgentEpisode(
    observations=[0, 1], actions=[0], rewards=[np.float32(1)], len_lookback_buffer=0
).to_numpy()
before = episode.get_rewards().dtype
flags = helpers.add_one_ts_to_episodes_and_truncate([episode])
helpers.remove_last_ts_from_episodes_and_restore_truncateds([episode], flags)

after = episode.get_rewards().dtype
print("The rewards were", before, "and are", after)
assert (before, after) == (np.float32, np.float64)
