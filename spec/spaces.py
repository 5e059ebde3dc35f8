"""Reading a Gymnasium env: its spaces as layouts, how it resets, and whether it stacks frames."""

import sys
from typing import Any, NamedTuple, get_args

import numpy as np

from replayspec.spec.autoreset import Autoreset, declared_mode, layers, single_mode
from replayspec.spec.errors import ConfigError, InputError, needs_extra
from replayspec.spec.fields import DType, Field, Layout
from replayspec.spec.tree import Tree, leaves


class EnvFacts(NamedTuple):
    """What a single or vector env says about itself. The spaces are those of one env."""

    observation_space: Any
    action_space: Any
    num_envs: int
    is_vector: bool
    """Whether its values lead with an env axis."""
    autoreset: Autoreset | None
    """How it starts the next episode, or `None` if it does not say."""


def describe(env: Any) -> EnvFacts:
    """The facts of a Gymnasium env or vector env, wrapped or not."""
    with needs_extra("gym", "Reading an env"):
        import gymnasium

    if isinstance(env, gymnasium.vector.VectorEnv):
        spaces = env.single_observation_space, env.single_action_space
        return EnvFacts(*spaces, int(env.num_envs), True, declared_mode(env))
    if isinstance(env, gymnasium.Env):
        single = EnvFacts(env.observation_space, env.action_space, 1, False, single_mode(env))
        return _batched(env) or single
    raise InputError(
        f"env must be a Gymnasium Env or VectorEnv, not {type(env).__name__}. "
        "Make one with gymnasium.make or gymnasium.make_vec."
    )


def _batched(env: Any) -> EnvFacts | None:
    """The facts of an `Env` that steps many envs at once, as GPU simulators do."""

    def attribute(name: str) -> Any:
        return next((getattr(each, name) for each in layers(env) if hasattr(each, name)), None)

    def shapes(space: Any, *leading: int) -> list[tuple[int, ...]]:
        return [(*leading, *field.shape) for _, field in leaves(layout_of(space, "obs"))]

    if (count := attribute("num_envs")) is None:
        return None
    count, theirs = int(count), shapes(env.observation_space)
    obs, action = attribute("single_observation_space"), attribute("single_action_space")
    if obs is not None and action is not None and shapes(obs, count) == theirs:
        return EnvFacts(obs, action, count, True, declared_mode(env))
    if count > 1 and (obs is not None or all(shape[:1] == (count,) for shape in theirs)):
        raise ConfigError(
            f"env steps {count} envs at once, but has no single_observation_space and "
            "single_action_space that give one env's part of its spaces. Set them on its "
            "outermost wrapper, or write the BufferConfig by hand."
        )
    return None


def layout_of(space: Any, name: str = "space") -> Layout:
    """The layout of a space's values. A Tuple's parts become the fields "0", "1" and so on."""
    with needs_extra("gym", "Reading a space"):
        from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = _parts(space)
        if not parts or not all(isinstance(key, str) for key in parts):
            raise ConfigError(f"{name} is {space}, but needs at least one part, and string keys.")
        return {key: layout_of(part, f"{name}.{key}") for key, part in parts.items()}
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        # Scripts assign a class, as in `space.dtype = np.float32`.
        shape, dtype = [int(size) for size in space.shape or ()], str(np.dtype(space.dtype))
        if 0 in shape or dtype not in get_args(DType):
            raise ConfigError(f"{name} is {space}, but needs a size above 0 and a standard dtype.")
        return Field.model_validate({"shape": shape, "dtype": dtype})
    raise ConfigError(
        f"{name} is a {type(space).__name__} space, which has no fixed array layout. Wrap the env "
        "so that it uses Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple."
    )


def _parts(space: Any) -> dict[str, Any]:
    if isinstance(space.spaces, tuple):
        return {str(index): part for index, part in enumerate(space.spaces)}
    return dict(space.spaces)


def to_space(space: Any, tree: Tree) -> Any:
    """A tree in the form that an env takes: with a tuple wherever `space` has a Tuple."""
    if not isinstance(tree, dict):
        return tree
    values = {key: to_space(part, tree[key]) for key, part in _parts(space).items()}
    return tuple(values.values()) if isinstance(space.spaces, tuple) else values


def is_ale_vector(env: Any) -> bool:
    """Whether `env` is the Arcade Learning Environment's own vector env, wrapped or not."""
    module = sys.modules.get("ale_py.vector_env")
    return module is not None and isinstance(env.unwrapped, module.AtariVectorEnv)


def own_stack(env: Any) -> dict[str, Any] | None:
    """The `size` and `pad` of the frame stacks that the env builds itself, if it does.

    A shape cannot tell: CartPole's four numbers look like a stack of four.
    """
    from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

    inner = env.unwrapped
    has_sub_envs = isinstance(inner, SyncVectorEnv | AsyncVectorEnv)

    def ask(method: str, name: str) -> Any:
        if hasattr(env, method):
            return getattr(env, method)(name)
        return inner.call(method, name)[0] if has_sub_envs else None

    if is_ale_vector(env):
        size, padding = inner.single_observation_space.shape[0], "zero"
    elif ask("has_wrapper_attr", "padding_type"):  # Gymnasium's FrameStackObservation.
        size, padding = (ask("get_wrapper_attr", name) for name in ("stack_size", "padding_type"))
    else:
        return None
    pad = {"zero": "zeros", "reset": "repeat"}.get(padding, "custom")
    return {"size": size, "pad": pad} if size > 1 else None
