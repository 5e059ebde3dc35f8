"""Adding the bootstrap step to an episode that was only reset raises, and leaves it changed."""

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.postprocessing.episodes import add_one_ts_to_episodes_and_truncate

episode = SingleAgentEpisode()
episode.add_env_reset(0)
error = None
try:
    add_one_ts_to_episodes_and_truncate([episode])
except IndexError as raised:
    error = raised
sizes = len(episode.observations), len(episode.actions)
print("It raised", repr(error), "and left these numbers of observations and actions:", sizes)
assert error
assert sizes == (2, 0)
