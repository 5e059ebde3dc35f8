"""`SB3HerBuffer`: hindsight relabelling, with the options of SB3's `HerReplayBuffer`."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.her import GoalSelectionStrategy, HerReplayBuffer

from replayspec.integrations.sb3.buffer import SB3Buffer
from replayspec.integrations.sb3.drawing import normalized_returns
from replayspec.integrations.sb3.inherited import Fixed
from replayspec.runtime.validation import checked_count
from replayspec.spec.batch import Batch
from replayspec.spec.errors import ConfigError
from replayspec.spec.tree import Array


class EnvGoals:
    """A goal env's functions, in the form that `Buffer` calls. The env is not pickled."""

    models_env: Any = None
    """The algorithm's env when it was last seen. If `env` is another, the user chose that."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.normalizer: Any = None
        """While set, the `VecNormalize` that scales and clips each reward."""

    def reward(self, achieved: Array, goals: Array) -> Any:
        """The env's `compute_reward`."""
        rewards = self._ask("compute_reward", achieved, goals)
        return rewards if self.normalizer is None else self.normalizer.normalize_reward(rewards)

    def terminated(self, achieved: Array, goals: Array) -> Any:
        """The env's `compute_terminated`."""
        return self._ask("compute_terminated", achieved, goals)

    def _ask(self, method: str, achieved: Array, goals: Array) -> Array:
        if achieved.ndim == 1:  # SB3 gives Discrete goals an axis of one.
            achieved, goals = achieved[:, None], goals[:, None]
        infos: list[dict[str, Any]] = [{} for _ in range(len(goals))]
        return np.reshape(self.env.env_method(method, achieved, goals, infos, indices=[0])[0], -1)

    def __getstate__(self) -> dict[str, Any]:
        return {"env": None, "normalizer": None}


class SB3HerBuffer(SB3Buffer, HerReplayBuffer):  # SB3 hands the env only to its own subclasses.
    """Replaces SB3's `HerReplayBuffer`, and takes the options of `SB3Buffer` too.

    Args:
        n_sampled_goal: How many rows are relabelled for each one that is not, on average.
        goal_selection_strategy: `future`, `final` or `episode`.
        relabel_terminated: Ask the env's `compute_terminated(achieved, goal, infos)` whether a
            relabelled step ends its episode. By default flags stay as stored, as in SB3.
    """

    _SAMPLING = (
        *SB3Buffer._SAMPLING,
        "n_sampled_goal",
        "her_ratio",
        "goal_selection_strategy",
        "relabel_terminated",
    )
    n_sampled_goal: Any = Fixed()
    her_ratio: Any = Fixed()
    goal_selection_strategy: Any = Fixed()
    relabel_terminated: Any = Fixed()

    def __init__(
        self,
        buffer_size: int,
        observation_space: Any,
        action_space: Any,
        env: Any,
        device: Any = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        n_sampled_goal: int = 4,
        goal_selection_strategy: Any = "future",
        copy_info_dict: bool = False,
        *,
        relabel_terminated: bool = False,
        **options: Any,
    ) -> None:
        _refuse_infos(copy_info_dict)
        name = str(getattr(goal_selection_strategy, "name", goal_selection_strategy)).upper()
        if name not in GoalSelectionStrategy.__members__:
            raise ConfigError(
                f"goal_selection_strategy must be future, final or episode, not {name.lower()!r}."
            )
        self.goal_selection_strategy = GoalSelectionStrategy[name]
        self.n_sampled_goal = checked_count("n_sampled_goal", n_sampled_goal, minimum=0)
        self.her_ratio = self.n_sampled_goal / (self.n_sampled_goal + 1)
        self.copy_info_dict, self.relabel_terminated = False, relabel_terminated
        self._goals = EnvGoals(env)
        super().__init__(
            buffer_size,
            observation_space,
            action_space,
            device,
            n_envs,
            optimize_memory_usage,
            handle_timeout_termination,
            **options,
        )
        self._goals.models_env = self._run and env
        for method in self._goal_functions():
            if isinstance(env, VecEnv) and not env.has_attr(method):
                raise ConfigError(f"The env needs a method {method}(achieved, goal, infos).")

    @property
    def env(self) -> Any:
        """The `VecEnv` whose first env computes rewards. A loaded buffer gets it by `set_env`."""
        return self._goals.env

    @env.setter
    def env(self, env: Any) -> None:
        self._goals.env = env

    def _meet_env(self, env: Any) -> None:
        super()._meet_env(env)
        if self.env is self._goals.models_env:
            self.env = env
        self._goals.models_env = env

    def _replace(self, old: Any, algorithm: Any) -> None:
        _refuse_infos(getattr(old, "copy_info_dict", False))
        super()._replace(old, algorithm)
        self._goals.models_env = algorithm.env

    def _sampling(self) -> dict[str, Any]:
        strategy = self.goal_selection_strategy.name.lower()
        hindsight = {"strategy": strategy, "probability": self.her_ratio}
        return {**super()._sampling(), "hindsight": hindsight}

    def _goal_functions(self) -> dict[str, Any]:
        ending = {"compute_terminated": self._goals.terminated} if self.relabel_terminated else {}
        return {"compute_reward": self._goals.reward, **ending}

    def _draw(self, count: int, normalizer: Any) -> Batch:
        if self.env is None:
            raise ConfigError("This buffer has no env to compute rewards. Call set_env(env).")
        if normalizer is None or self.n_steps == 1:
            return super()._draw(count, normalizer)
        self._goals.normalizer = normalizer
        try:
            batch = self.buffer.sample(count)
        finally:
            self._goals.normalizer = None
        # A relabelled row's rewards are now normalized one by one. The others are still as stored.
        stored = self.buffer.get(batch.step_id)
        same_goal = (batch.obs["desired_goal"] == stored.obs["desired_goal"]).reshape(count, -1)
        as_stored = same_goal.all(axis=1) & (batch.reward == stored.reward)
        batch.reward = np.where(
            as_stored, normalized_returns(self.buffer, batch, normalizer), batch.reward
        )
        return batch


def _refuse_infos(copy_info_dict: bool) -> None:
    if copy_info_dict:
        raise ConfigError(
            "copy_info_dict: this buffer stores no infos, so compute_reward gets empty ones. "
            "Put what the reward needs into achieved_goal, or use SB3's HerReplayBuffer."
        )
