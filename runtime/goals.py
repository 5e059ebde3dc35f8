"""The caller's functions of an achieved and a desired goal, with their results checked."""

from dataclasses import dataclass
from typing import Self

from replayspec.runtime.validation import FLAG, REWARD, checked_rewards, checked_tree, max_reward
from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import ConfigError, InputError
from replayspec.spec.fields import Field
from replayspec.spec.protocol import GoalFunction
from replayspec.spec.tree import Array


@dataclass(frozen=True)
class GoalFunctions:
    """What hindsight needs to know about the task."""

    compute_reward: GoalFunction
    compute_terminated: GoalFunction | None
    reward_limit: float

    @classmethod
    def of(
        cls,
        config: BufferConfig,
        compute_reward: GoalFunction | None,
        compute_terminated: GoalFunction | None,
    ) -> Self | None:
        """The functions for a buffer with this config, which has none without hindsight."""
        if config.hindsight is None:
            if compute_reward is not None or compute_terminated is not None:
                raise ConfigError(
                    "compute_reward and compute_terminated need hindsight. "
                    "Set the config's hindsight, or leave them out."
                )
            return None
        if not callable(compute_reward):
            raise ConfigError("hindsight needs compute_reward=function(achieved, goal). Pass it.")
        if compute_terminated is not None and not callable(compute_terminated):
            raise ConfigError("compute_terminated must be a function(achieved, goal), or None.")
        return cls(compute_reward, compute_terminated, max_reward(config))

    def as_arguments(self) -> dict[str, GoalFunction | None]:
        """The two functions, as a buffer is given them."""
        return {name: getattr(self, name) for name in ("compute_reward", "compute_terminated")}

    def evaluate(self, achieved: Array, goals: Array) -> tuple[Array, Array | None]:
        """Each pair's reward, and whether it is a success if the caller defines that."""
        successes = None
        if self.compute_terminated is not None:
            # Copies, since a function may work in place and the other must see the same goals.
            arguments = achieved.copy(), goals.copy()
            successes = _call("compute_terminated", self.compute_terminated, FLAG, *arguments)
        rewards = _call("compute_reward", self.compute_reward, REWARD, achieved, goals)
        return checked_rewards("compute_reward's result", rewards, self.reward_limit), successes


def _call(name: str, function: GoalFunction, field: Field, achieved: Array, goals: Array) -> Array:
    try:
        result = function(achieved, goals)
    except Exception as error:
        raise InputError(
            f"{name} raised {error!r}. It must take two arrays of shape {achieved.shape}, "
            "a batch of achieved and of desired goals."
        ) from error
    values: Array = checked_tree(f"{name}'s result", result, field, len(achieved))
    return values
