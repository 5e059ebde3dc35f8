"""`Profile`: what a backend can do, and where it legitimately differs from our buffers."""

from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

import pydantic
from pydantic import field_validator, model_validator

from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import suggestion
from replayspec.spec.model import Model

BUFFER_FEATURES = {
    "multi_env": "`num_envs` above 1.",
    "partial_add": "`add(..., envs=)` for some envs only. Implies `multi_env`.",
    "dict_obs": "Nested observations and actions.",
    "extras": "`config.extras` and `add(..., extras=)`. Rows return `extras`.",
    "stack": "`config.stack`.",
    "n_step": "`config.n_step`. Rows return `discount`.",
    "priority": "`config.priority` and `update_priorities`. Rows return `weight` and `step_id`.",
    "beta": "`sample(n, beta=)`. Implies `priority`.",
    "hindsight": "`config.hindsight` and `compute_reward`, on a flat dict of goal observations.",
    "goal_termination": "The factory and `load` take `compute_terminated=`. Implies `hindsight`.",
    "episode_ids": "Rows return `episode_id` and `t`.",
    "episodes": "`episode(id)` and `episodes()`.",
    "sequences": "`sample_sequences`.",
    "update": "`update(other)`.",
    "cut": "`end_episodes`.",
    "clear": "`clear`.",
    "len": "`len(buffer)`.",
    "save": "`save(path)` and `factory.load(path, compute_reward=None)`.",
    "seed": "`config.seed`.",
}
FEATURES = {**BUFFER_FEATURES}
_IMPLIED = {"partial_add": "multi_env", "beta": "priority", "goal_termination": "hindsight"}

Option: TypeAlias = Literal["multi_env", "stack", "n_step", "priority", "hindsight"]
OPTIONS: tuple[Option, ...] = get_args(Option)

Withheld: TypeAlias = Literal[
    "open_episodes",
    "open_windows",
    "short_windows",
    "newest_step",
    "newest_window",
    "oldest_when_full",
    "padded_stacks",
    "evicted_stacks",
]

PINNABLE = (
    "gamma",
    "n_step",
    "stack.size",
    "stack.pad",
    "stack.keys",
    "priority.alpha",
    "priority.beta",
    "priority.epsilon",
    "priority.normalize",
    "hindsight.strategy",
    "hindsight.probability",
)


def options_of(config: BufferConfig) -> frozenset[Option]:
    """The options that a config turns on."""
    on = (config.num_envs > 1, config.stack, config.n_step > 1, config.priority, config.hindsight)
    return frozenset(option for option, is_on in zip(OPTIONS, on, strict=True) if is_on)


class Profile(Model):
    """A backend's declaration. Every axis is checked: declaring one thing and doing another fails.

    Axes say which true rows come back, and how often. None excuses a row that never happened.
    """

    features: frozenset[str] = frozenset()
    """What the backend handles beyond `add` and `sample` for one env."""
    pinned: dict[str, tuple[Any, ...]] = {}
    """Config values that the backend cannot change, as in `{"priority.epsilon": 1e-4}`.
    A list gives the values that it can take."""
    capacity_split: Literal["floor", "ceil", "shared"] = "floor"
    """Each env keeps `capacity / num_envs` steps, rounded down or up, or all share one pool."""
    eviction: Literal["step", "episode"] = "step"
    """What makes room: the oldest step, or all that is kept of the oldest episode."""
    oversized: Literal["trimmed", "kept", "unreliable"] = "trimmed"
    """Under `eviction="episode"`, an episode longer than the room for it loses its oldest steps,
    stays whole, or may lose any of them."""
    withheld: frozenset[Withheld] = frozenset()
    """Kept steps that are never drawn. `open_episodes`: until their episode ends.
    `open_windows`: until their n-step window is complete or their episode ends.
    `short_windows`: those whose window holds fewer than n steps. `newest_step` and
    `newest_window`: each env's last 1 or n. `oldest_when_full`: each full env's oldest.
    `padded_stacks` and `evicted_stacks`: those whose stack reaches before the episode's start, or
    before its oldest kept step."""
    pending: Literal["stored", "queued"] = "stored"
    """Whether steps that are withheld until later ones arrive are already stored, or wait in a
    queue, where they take no capacity and `len` does not count them."""
    draws: Literal["independent", "stratified"] = "independent"
    """Whether rows are drawn independently, or one from each of n equal slices of the chance."""
    weights: bool = True
    """Whether prioritized rows carry `weight`."""
    priority_updates: Literal["any_time", "last_batch"] = "any_time"
    """Whether `update_priorities` takes any handles, or only the whole batch just drawn."""
    relabelling: Literal["row", "batch", "episode"] = "row"
    """Hindsight decides for each row alone, relabels `probability` of each batch rounded down, or
    gives one goal to all rows of that share of each env's drawn episodes, rounded down."""
    call_seconds: float = pydantic.Field(default=20, gt=0)
    """How long one call may take, compiling included, before it counts as a hang."""
    when: dict[Option, dict[str, Any]] = {}
    """Axes that change while an option is on, as in `{"priority": {"draws": "stratified"}}`."""

    if TYPE_CHECKING:
        # Sets, lists and single values are accepted and converted.
        def __init__(self, **axes: Any) -> None: ...

    def under(self, config: BufferConfig) -> Self:
        """The profile with the `when` entries for this config's options applied, in order."""
        options = options_of(config)
        changes = [axes for option, axes in self.when.items() if option in options]
        return self._with({k: v for axes in changes for k, v in axes.items()}) if changes else self

    def _with(self, axes: dict[str, Any]) -> Self:
        return type(self)(**{**dict(self), **axes, "when": {}})

    @field_validator("features")
    @classmethod
    def _check_features(cls, features: frozenset[str]) -> frozenset[str]:
        for feature in sorted(features - FEATURES.keys()):
            raise ValueError(f"unknown feature {feature!r}. {suggestion(feature, FEATURES)}")
        return features | {_IMPLIED[feature] for feature in features & _IMPLIED.keys()}

    @field_validator("pinned", mode="before")
    @classmethod
    def _check_pins(cls, pinned: Any) -> Any:
        if not isinstance(pinned, dict):
            return pinned
        for name in pinned.keys() - PINNABLE:
            raise ValueError(f"{name!r} cannot be pinned. {suggestion(str(name), PINNABLE)}")
        return {
            name: tuple(value) if isinstance(value, list | tuple) else (value,)
            for name, value in pinned.items()
        }

    @model_validator(mode="after")
    def _check_when(self) -> Self:
        for axes in self.when.values():
            if axes.keys() & {"features", "pinned", "call_seconds", "when"}:
                raise ValueError("when: features, pinned and call_seconds hold for every config.")
            self._with(axes)
        return self
