"""`Profile`: what a backend can do, and where it legitimately differs from our buffers."""

from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

import pydantic
from pydantic import field_validator, model_validator

from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import suggestion
from replayspec.spec.features import FEATURES, IMPLIED
from replayspec.spec.model import Model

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

NewPriority: TypeAlias = Literal[
    "counts_duplicates", "resets_on_clear", "starts_with_epsilon", "set_when_drawable"
]
Lackable: TypeAlias = Literal[
    "episode_ids", "episodes", "sequences", "update", "cut", "clear", "len", "save"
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
    lacks: frozenset[Lackable] = frozenset()
    """Features that an option takes away, as in `when={"n_step": {"lacks": {"sequences"}}}`.
    The suite leaves out their calls for such a config, and checks the rest of it."""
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
    uniform_over: Literal["steps", "episodes"] = "steps"
    """Without priorities, every step has the same chance, or an episode is drawn first and then
    one of its steps. The second favours the steps of short episodes."""
    weights: bool = True
    """Whether prioritized rows carry `weight`. Either way they may carry `chance`, the probability
    with which each was drawn, and it is then checked."""
    new_priority: frozenset[NewPriority] = frozenset()
    """How a new step's priority differs from the largest that any step has held, and at least 1.
    `counts_duplicates`: a value counts even if a later one in the same call replaces it.
    `resets_on_clear`: `clear` forgets the largest. `starts_with_epsilon`: the least is
    `1 + epsilon`. `set_when_drawable`: a withheld step gets it on release, not when it is added."""
    priority_updates: Literal["any_time", "last_batch"] = "any_time"
    """Whether `update_priorities` takes any handles, or only the whole batch just drawn.
    Under `last_batch`, rows need no `step_id`, and the values arrive in the batch's order."""
    relabelling: Literal["row", "batch", "episode", "stored"] = "row"
    """`row`: hindsight decides for each row alone. `batch`: it relabels `probability` of each
    batch, rounded down. `episode`: it gives one goal to all rows of that share of each env's drawn
    episodes, rounded down. `stored`: each step is stored with `probability / (1 - probability)`
    relabelled copies, whose goals never change. Capacity still counts steps, but an episode that
    is partly evicted may have lost any of its rows."""
    sequence_bounds: Literal["episode", "env"] = "episode"
    """A sequence stays inside one episode, or runs on into the same env's next one, so that the
    learner must read the flags. It never joins an env's newest step to its oldest."""
    sequence_padding: Literal["zeros", "repeat", "ragged", "never"] = "zeros"
    """What stands where a sequence runs out of steps. `zeros`, or with `repeat` the nearest step
    again. `ragged`: the library returns shorter sequences, and what its adapter fills in is not
    judged. `never`: only sequences that fit whole are drawn, and they need no `mask`."""
    call_seconds: float = pydantic.Field(default=20, gt=0)
    """How long one call may take, compiling included, before it counts as a hang."""
    when: dict[Option, dict[str, Any]] = {}
    """Axes that change while an option is on, as in `{"priority": {"draws": "stratified"}}`.
    Of two entries that apply, the later wins, but what they lack adds up."""
    workload: float = pydantic.Field(default=1, gt=0, le=1)
    """The share of the usual histories and draws that a slow backend is given. A smaller share
    finds less, and never accuses more."""
    recompiles: bool = False
    """Whether the backend compiles again for each new shape, as JAX does. The suite then tries
    fewer sizes and layouts. It changes nothing about what is allowed."""

    if TYPE_CHECKING:
        # Sets, lists and single values are accepted and converted.
        def __init__(self, **axes: Any) -> None: ...

    def under(self, config: BufferConfig) -> Self:
        """The profile with the `when` entries for this config's options applied, in order."""
        options = options_of(config)
        changes = [axes for option, axes in self.when.items() if option in options]
        if not changes and not self.lacks:
            return self
        lacks = self.lacks.union(*(axes.get("lacks", ()) for axes in changes))
        merged = {name: value for axes in changes for name, value in axes.items()}
        return self._with({**merged, "lacks": lacks, "features": self.features - lacks})

    def _with(self, axes: dict[str, Any]) -> Self:
        return type(self)(**{**dict(self), **axes, "when": {}})

    @field_validator("features")
    @classmethod
    def _check_features(cls, features: frozenset[str]) -> frozenset[str]:
        for feature in sorted(features - FEATURES.keys()):
            raise ValueError(f"unknown feature {feature!r}. {suggestion(feature, FEATURES)}")
        return features | {IMPLIED[feature] for feature in features & IMPLIED.keys()}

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
