"""A collector's life as data: its envs, its options, and the calls made on it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias

import pydantic

from replayspec.conformance.kit.case import Case, Scope
from replayspec.conformance.kit.outline import Outline, simpler_outlines
from replayspec.spec.model import Model

Mode: TypeAlias = Literal["single", "disabled", "same_step", "next_step"]
Space: TypeAlias = Literal[
    "Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple", "Text", "Sequence"
]
SWITCHES = {
    "noise": "collect_noise",
    "extras": "collect_extras",
    "infos": "collect_infos",
    "dicts": "collect_dicts",
    "lockstep": "collect_backends",
    "featureless": "collect_backends",
    "reuse": "reuse",
}
"""Each switch of a session, with its name in a violation's `needs`."""


class Call(Model):
    """One call of a collector's method."""

    call: Literal["collect", "reset_env", "reset_buffer", "reset_stats", "reset", "close"]
    """The method."""
    n_step: int | None = pydantic.Field(default=None, ge=1, le=99)
    """For `collect`."""
    n_episode: int | None = pydantic.Field(default=None, ge=1, le=20)
    """For `collect`."""
    random: bool = False
    """For `collect`."""
    reset_before_collect: bool = False
    """For `collect`."""

    if TYPE_CHECKING:

        def __init__(self, **settings: Any) -> None: ...

    @property
    def arguments(self) -> dict[str, Any]:
        """What is passed."""
        return self.model_dump(exclude={"call"}, exclude_defaults=True)

    @property
    def resets_env(self) -> bool:
        """Whether it asks for new episodes."""
        return self.call in ("reset_env", "reset") or self.reset_before_collect

    @property
    def features(self) -> set[str]:
        """What a profile must declare for it."""
        on = {
            "collect_episodes": self.n_episode,
            "collect_random": self.random,
            "collect_resets": self.call in ("reset_buffer", "reset_stats", "reset"),
            "collect_close": self.call == "close",
        }
        return {name for name, is_on in on.items() if is_on}

    def simpler(self) -> Iterator["Call"]:
        """With a smaller count, or without an argument."""
        for name, value in self.arguments.items():
            smaller = [False] if value is True else sorted({1, value // 2, value - 1} - {0, value})
            yield from (self.model_copy(update={name: each}) for each in smaller)
        if self.n_episode:
            yield self.model_copy(update={"n_episode": None, "n_step": 3 * self.n_episode})

    def __str__(self) -> str:
        return f"{self.call}({', '.join(f'{k}={v}' for k, v in self.arguments.items())})"


class Session(Case):
    """Any order of calls is valid: where the collector must refuse one, that is judged."""

    envs: tuple[Annotated[tuple[Outline, ...], pydantic.Field(min_length=1)], ...] = pydantic.Field(
        min_length=1, max_length=6
    )
    """For each env, the episodes that it plays over and over. A single env is the first."""
    calls: tuple[Call, ...] = ()
    """What is done after the constructor."""
    mode: Mode = "single"
    """A single env, or a vector env's autoreset mode."""
    noise: bool = False
    """Whether exploration noise adds 500 to each action."""
    extras: bool = False
    """Whether the policy returns the extra `value`, which is its observation's `t` plus a half."""
    infos: bool = False
    """Whether the info key `clock` is stored. It is `t` after a step, and -1 after a reset."""
    dicts: bool = False
    """Whether observations are nested dicts. With `infos`, so is `clock`."""
    lockstep: bool = False
    """Whether the buffer declares only `multi_env`."""
    featureless: bool = False
    """Whether the buffer declares no feature at all, however many envs its config has."""
    reuse: bool = False
    """Whether a vector env writes every observation into the same array."""
    stack: Literal["zeros", "repeat"] | None = None
    """The padding of the config's stacks of three frames, if it has any."""
    stacked_env: bool = False
    """Whether the env builds those stacks itself. Like ALE's vector env, one that resets itself
    is then no `SyncVectorEnv`, and its `final_obs` has no mask."""
    space: Space | None = None
    """If set, `from_env` is judged on an env that observes this kind of space, and nothing else."""

    if TYPE_CHECKING:

        def __init__(self, **settings: Any) -> None: ...

    @property
    def num_envs(self) -> int:
        """How many envs there are."""
        return 1 if self.mode == "single" else len(self.envs)

    @property
    def limits_buffer(self) -> bool:
        """Whether the buffer lacks features, so that a collector may refuse it."""
        return self.lockstep or self.featureless

    @property
    def size(self) -> int:
        """About how many steps it asks for."""
        longest = max(episode.steps for script in self.envs for episode in script)
        return sum(call.n_step or (call.n_episode or 0) * longest for call in self.calls)

    @property
    def options(self) -> frozenset[str]:
        """The features that it uses, and `reuse`."""
        names = {name for switch, name in SWITCHES.items() if getattr(self, switch)}
        names.update(*(call.features for call in self.calls))
        if self.stack:
            names.add("collect_stacked_envs" if self.stacked_env else "collect_stacks")
        if self.mode != "single":
            names.add(f"vector_{self.mode}")
        return frozenset({"from_env"} if self.space else names)

    @property
    def features(self) -> frozenset[str]:
        """What a profile must declare for it to be valid input."""
        return self.options if self.space else self.options - {"reuse"} | {"collector"}

    @property
    def picture(self) -> str:
        """The envs and the calls in words."""
        kind = "a single env" if self.mode == "single" else f"a vector env in {self.mode} mode"
        if self.space:
            return f"from_env on {kind} that observes a {self.space} space"
        lines = [f"{kind}; an observation is [env, episode, t]"]
        for env, script in enumerate(self.envs[: self.num_envs]):
            lines.append(f"env {env} repeats: {'; '.join(map(str, script))}")
        if self.limits_buffer:
            lines.append(f"the buffer declares {'nothing' if self.featureless else 'multi_env'}")
        return "\n".join([*lines, *map(str, self.calls)])

    def until(self, position: int) -> Self:
        """Without the calls after that one. The constructor is at position 0."""
        return self.model_copy(update={"calls": self.calls[:position]})

    def tidied(self) -> Self:
        """Without the envs that do not exist."""
        return self.model_copy(update={"envs": self.envs[: self.num_envs]})

    def simpler(self, scope: Scope) -> Iterator[Self]:
        """With an option off, or with fewer or simpler calls, envs or episodes."""
        changes: list[dict[str, Any]] = [{name: False} for name in SWITCHES if getattr(self, name)]
        changes += [{"stack": None, "stacked_env": False}] * bool(self.stack)
        changes += [{"mode": "single", "reuse": False}] * (self.mode != "single")
        for name, items, least in ("calls", self.calls, 0), ("envs", self.envs, 1):
            removals = range(len(items) if len(items) > least else 0)
            changes += [{name: items[:index] + items[index + 1 :]} for index in removals]
        for index, call in enumerate(self.calls):
            changes += [{"calls": _with(self.calls, index, each)} for each in call.simpler()]
        for index, script in enumerate(self.envs[: self.num_envs]):
            changes += [{"envs": _with(self.envs, index, s)} for s in simpler_outlines(script)]
        return (self.model_copy(update=change) for change in changes)


def _with(items: tuple[Any, ...], index: int, item: Any) -> tuple[Any, ...]:
    return (*items[:index], item, *items[index + 1 :])
