"""RLlib's bootstrap-step helpers, on episodes in NumPy form, as its learners hold them."""

from typing import Any

from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.postprocessing import episodes as helpers

from replayspec.spec.episode import Episode
from replayspec.spec.tree import Tree, take


class RLlibPadding:
    """The helpers are meant to work in place, and do so on RLlib's own form of each episode.

    That form is a copy, so PADDING-pure judges only `drop_last_steps`.
    """

    drop_last_steps = staticmethod(helpers.remove_last_ts_from_data)

    @staticmethod
    def add_bootstrap_step(episodes: list[Episode]) -> tuple[list[dict[str, Tree]], Any]:
        """`add_one_ts_to_episodes_and_truncate`."""
        theirs = [_converted(episode) for episode in episodes]
        was_truncated = helpers.add_one_ts_to_episodes_and_truncate(theirs)
        return list(map(_fields, theirs)), (theirs, was_truncated)

    @staticmethod
    def remove_bootstrap_step(episodes: Any, was_truncated: Any) -> list[dict[str, Tree]]:
        """`remove_last_ts_from_episodes_and_restore_truncateds`."""
        theirs, flags = was_truncated
        helpers.remove_last_ts_from_episodes_and_restore_truncateds(theirs, flags)
        return list(map(_fields, theirs))


def _converted(episode: Episode) -> Any:
    def listed(tree: Tree, more: int = 0) -> list[Tree]:
        return [take(tree, t) for t in range(len(episode) + more)]

    return SingleAgentEpisode(
        observations=listed(episode.observations, more=1),
        actions=listed(episode.actions),
        rewards=listed(episode.rewards),
        extra_model_outputs={key: listed(value) for key, value in episode.extras.items()},
        terminated=episode.terminated,
        truncated=episode.truncated,
        len_lookback_buffer=0,
    ).to_numpy()


def _fields(episode: Any) -> dict[str, Tree]:
    return {
        "observations": episode.get_observations(),
        "actions": episode.get_actions(),
        "rewards": episode.get_rewards(),
        "extras": {k: episode.get_extra_model_outputs(k) for k in episode.extra_model_outputs},
        "terminated": episode.is_terminated,
        "truncated": episode.is_truncated,
    }
