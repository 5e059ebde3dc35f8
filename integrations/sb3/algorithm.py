"""What SB3 does not tell a buffer, read from the algorithm that owns it.

A custom buffer is given neither `gamma` nor `n_steps` nor the env, and never hears of a reset.
SB3 has no hook for any of these, so this file alone knows how its algorithms work inside.
"""

import inspect
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from replayspec.runtime.validation import checked_count
from replayspec.spec.errors import ConfigError
from replayspec.spec.tree import Array, Tree, map_tree

# SB3 says this of every custom class, before it builds the buffer. Of ours it is not true.
warnings.filterwarnings("ignore", r"`n_steps=\d+` is ignored .*\(`SB3(Her)?Buffer`\)", UserWarning)


def calling_algorithm(method: str) -> Any:
    """The algorithm whose `method` led to this call, or `None`."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == method:
            caller = frame.f_locals.get("self")
            if isinstance(caller, OffPolicyAlgorithm):
                return caller
    return None


def agreed_window(algorithm: Any, n_steps: Any, gamma: Any) -> tuple[Any, Any]:
    """`n_steps` and `gamma`, from the buffer's options or else the algorithm's.

    `gamma` is `None` where discounting is left to the learner.
    """
    if n_steps is not None:
        n_steps = checked_count("n_steps", n_steps)
    if algorithm is None:
        if n_steps not in (None, 1) and gamma is None:
            raise ConfigError("n_steps needs gamma, since no algorithm built this buffer. Pass it.")
        return 1 if n_steps is None else n_steps, gamma
    if n_steps is None:
        n_steps = algorithm.n_steps
    elif algorithm.n_steps not in (1, n_steps):
        raise _disagreement("n_steps", n_steps, algorithm.n_steps)
    if gamma not in (None, algorithm.gamma):
        raise _disagreement("gamma", gamma, algorithm.gamma)
    return n_steps, None if n_steps == 1 else algorithm.gamma


def _disagreement(name: str, ours: Any, theirs: Any) -> ConfigError:
    return ConfigError(
        f"{name} is {ours!r} in the buffer, but {theirs!r} in the algorithm. "
        "Give it to the algorithm alone, when you build or load that."
    )


class Run:
    """Follows an algorithm from one `learn()` to the next, without keeping it alive."""

    def __init__(self, algorithm: Any) -> None:
        self.algorithm = weakref.ref(algorithm)
        self._started = algorithm.start_time
        self._timesteps = algorithm.num_timesteps
        self._reset_mark = algorithm._last_episode_starts  # Replaced at each reset, and only then.

    def check_gamma(self, gamma: float) -> None:
        """Refuse to go on with a discount that the algorithm does not use."""
        algorithm = self.algorithm()
        if algorithm is not None and algorithm.gamma != gamma:
            raise _disagreement("gamma", gamma, algorithm.gamma)

    def source_of(self, obs: Tree) -> Any:
        """The algorithm if this step comes from it, and `None` if from someone else."""
        algorithm = self.algorithm()
        return algorithm if algorithm is not None and obs is algorithm._last_original_obs else None

    def interruption(self, algorithm: Any) -> Literal["reset", "lost_step"] | None:
        """What happened between the algorithm's previous step and this one.

        When a callback stops training, SB3 has stepped the env but forgets that step. If it then
        goes on without a reset, its first row joins a stale `obs` to the step after.
        """
        steps, self._timesteps = algorithm.num_timesteps - self._timesteps, algorithm.num_timesteps
        if algorithm.start_time == self._started:
            return None
        self._started = algorithm.start_time
        if algorithm._last_episode_starts is not self._reset_mark:
            self._reset_mark = algorithm._last_episode_starts
            return "reset"
        return "lost_step" if steps > algorithm.n_envs else None


def with_whole_finals(
    algorithm: Any, next_obs: Tree, done: Array, infos: Sequence[dict[str, Any]]
) -> Tree:
    """`next_obs` with the integer fields of final observations as the env gave them.

    `VecNormalize` keeps only the normalized final observation. SB3 undoes that in the env's own
    dtype, which cuts off the fraction.
    """
    normalizer = algorithm.get_vec_normalize_env()
    if normalizer is None or not normalizer.norm_obs:
        return next_obs
    next_obs = map_tree(np.array, next_obs)
    for env in np.flatnonzero(done).tolist():
        if (final := infos[env].get("terminal_observation")) is None:
            continue

        def restore(column: Array, value: Array, env: Any = env) -> None:
            if column.dtype.kind in "iu" and np.asarray(value).dtype.kind == "f":
                limits = np.iinfo(column.dtype)
                column[env] = np.rint(value).clip(limits.min, limits.max)

        map_tree(restore, next_obs, normalizer.unnormalize_obs(final))
    return next_obs
