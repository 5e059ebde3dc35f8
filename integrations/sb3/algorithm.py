"""What SB3 does not tell a buffer, read from the algorithm that owns it.

A custom buffer is given neither `gamma` nor `n_steps` nor the env, and never hears of a reset.
SB3 has no hook for any of these, so this file alone knows how its algorithms work inside.
"""

import inspect
import weakref
from typing import Any, Literal, NamedTuple

import stable_baselines3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from replayspec.spec.counts import checked_count
from replayspec.spec.errors import ConfigError
from replayspec.spec.tree import Tree

_NEEDED = (
    "env",
    "gamma",
    "n_envs",
    "n_steps",
    "num_timesteps",
    "replay_buffer",
    "start_time",
    "_last_episode_starts",
    "_last_original_obs",
)


class Caller(NamedTuple):
    """The algorithm from one of whose methods a call comes."""

    algorithm: Any = None
    is_sb3: bool = False
    """Whether SB3 itself wrote that method."""


def calling_algorithm() -> Caller:
    """The nearest algorithm on the stack. What a callback or an env does is not its doing."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        owner = frame.f_locals.get("self") if frame.f_code.co_argcount else None
        if isinstance(owner, BaseCallback | VecEnv):
            break
        if isinstance(owner, BaseAlgorithm):
            return Caller(
                owner, frame.f_globals.get("__name__", "").startswith("stable_baselines3.")
            )
    return Caller()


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
        "Give both the same when you build or load them."
    )


class Run:
    """Follows an algorithm from one `learn()` to the next, without keeping it alive."""

    def __init__(self, algorithm: Any) -> None:
        if missing := [name for name in _NEEDED if not hasattr(algorithm, name)]:
            raise ConfigError(
                f"{type(algorithm).__name__} has no {', '.join(missing)}, so this buffer cannot "
                "tell which returns it learns from, or when it resets. It needs an off-policy "
                f"algorithm like those of SB3 2.9. This is SB3 {stable_baselines3.__version__}."
            )
        self.algorithm = weakref.ref(algorithm)
        self._n_steps = algorithm.n_steps
        self._started = algorithm.start_time
        self._timesteps = algorithm.num_timesteps
        self._reset_mark = algorithm._last_episode_starts  # Replaced at each reset, and only then.

    def check_window(self, n_steps: int, gamma: float | None) -> bool:
        """Refuse returns that the algorithm no longer asks for. False if the algorithm is gone."""
        algorithm = self.algorithm()
        if algorithm is None:
            return False
        if gamma is not None and algorithm.gamma != gamma:
            raise _disagreement("gamma", gamma, algorithm.gamma)
        if algorithm.n_steps not in (self._n_steps, n_steps):
            raise _disagreement("n_steps", n_steps, algorithm.n_steps)
        return True

    def source_of(self, obs: Tree) -> Any:
        """The algorithm if this is the very observation that it holds, and otherwise `None`."""
        algorithm = self.algorithm()
        return algorithm if algorithm is not None and obs is algorithm._last_original_obs else None

    def restart(self, algorithm: Any) -> Literal["reset", "lost_step", "going_on"] | None:
        """If this step is the first of a `learn()`, what has happened since the previous one.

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
        return "lost_step" if steps > algorithm.n_envs else "going_on"
