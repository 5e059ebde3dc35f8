"""Strategies for small configs."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from replayspec.conformance.buffers.generate.layouts import (
    ACTIONS,
    EXTRAS,
    GOALS,
    NESTED_ACTIONS,
    NESTED_OBSERVATIONS,
    OBSERVATIONS,
    goal_observation,
)
from replayspec.conformance.kit.subject import Scope
from replayspec.spec.config import GOAL_KEYS, BufferConfig

# The first of each is the simplest. None is 1 or symmetric by default, which would hide faults.
CHOICES: dict[str, Sequence[Any]] = {
    "gamma": (0.5, 0.9, 0.99, 0.75, 0.5, 0.9, 1.0, 0.0),
    "n_step": (2, 3, 3, 4, 5),
    "stack.size": (2, 3, 3, 4, 4, 1, 5),
    "stack.pad": ("repeat", "zeros"),
    "priority.alpha": (0.5, 0.7, 0.6, 1.0, 0.5, 0.7, 0.0),
    "priority.beta": (0.5, 0.4, 0.7, 1.0, 0.4, 0.7, 0.0),
    "priority.epsilon": (0.25, 0.01, 1e-6),
    "priority.normalize": ("buffer", "batch"),
    "hindsight.strategy": ("future", "final", "episode"),
    "hindsight.probability": (0.5, 0.75, 0.8, 1.0, 0.25, 0.75, 0.5, 0.0),
}
MAX_ENVS = 4
# For a backend that compiles for each shape: the steps that an env keeps, and the envs.
_FEW_SIZES = ((1, 1), (4, 1), (5, 1), (3, 2), (2, 3))
_SMALL_ROOM = 40


def choices(scope: Scope, name: str, preferred: Sequence[Any] | None = None) -> Sequence[Any]:
    """The values to try for a setting, within what the profile pins."""
    wanted = preferred or CHOICES[name]
    pinned = scope.profile.pinned.get(name)
    return wanted if pinned is None else [value for value in wanted if value in pinned] or pinned


def draw_config(
    draw: st.DrawFn,
    scope: Scope,
    options: Collection[str],
    room: int,
    envs: int,
    settings: Mapping[str, Sequence[Any]],
) -> BufferConfig:
    """A config with these options on, and room for about that many steps in each env."""
    features = scope.profile.features
    # Every third seed is 0, which `seed or None` takes for no seed at all.
    seed = draw(st.integers(0, 99).map(lambda n: n * bool(n % 3))) if "seed" in features else None
    if scope.config:
        return _scaled_down(scope.config, room).replace(seed=seed)

    def pick(name: str) -> Any:
        return draw(st.sampled_from(choices(scope, name, settings.get(name))))

    def section(option: str) -> Any:
        names = [name for name in CHOICES if name.startswith(f"{option}.")]
        return {name.partition(".")[2]: pick(name) for name in names} if option in options else None

    plain = not settings["layout"] if "layout" in settings else draw(st.integers(0, 2)) < 2
    extras = draw(st.sampled_from(EXTRAS)) if "extras" in features else {}
    if scope.profile.recompiles and room <= _SMALL_ROOM:
        sizes = [size for size in _FEW_SIZES if (size[1] > 1) == (envs > 1)]
        room, envs = min(sizes, key=lambda size: abs(size[0] - room) + abs(size[1] - envs))
        plain = plain or (room, envs) != (4, 1)
        extras = {} if plain else extras
    nested = "dict_obs" in features and not plain
    observations = [*OBSERVATIONS[: 1 if plain else None], *(NESTED_OBSERVATIONS * 3 * nested)]
    actions = [*ACTIONS[: 1 if plain else None], *(NESTED_ACTIONS * nested)]
    if "hindsight" in options:
        goal = draw(st.sampled_from(GOALS[: 1 if plain else None]))
        obs = goal_observation(draw(st.sampled_from(OBSERVATIONS[: 1 if plain else None])), goal)
    else:
        obs = draw(st.sampled_from(observations))

    stack = section("stack")
    if stack and isinstance(obs, dict) and "stack.keys" not in scope.profile.pinned:
        stackable = [key for key in obs if "hindsight" not in options or key not in GOAL_KEYS]
        stack["keys"] = draw(st.sampled_from([None, *((key,) for key in stackable)]))
    return BufferConfig(
        capacity=room * envs + draw(st.integers(0, envs - 1)),
        num_envs=envs,
        obs=obs,
        action=draw(st.sampled_from(actions)),
        extras=extras,
        seed=seed,
        gamma=pick("gamma"),
        n_step=pick("n_step") if "n_step" in options else 1,
        stack=stack,
        priority=section("priority"),
        hindsight=section("hindsight"),
    )


def _scaled_down(config: BufferConfig, room: int) -> BufferConfig:
    """The user's config, small enough to wrap within a short history."""
    if config.num_envs <= MAX_ENVS and config.capacity <= 16:
        return config
    envs = min(config.num_envs, MAX_ENVS)
    return config.replace(num_envs=envs, capacity=room * envs)
