"""Reading a Gymnasium env: its spaces as layouts, how it resets, and whether it stacks frames."""

import sys
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from replayspec.spec.errors import ConfigError, InputError, needs_extra
from replayspec.spec.fields import DType, Field, Layout
from replayspec.spec.tree import Tree

Autoreset: TypeAlias = Literal["next_step", "same_step", "disabled"]


class EnvFacts(NamedTuple):
    """What a single or vector env says about itself. The spaces are those of one env."""

    observation_space: Any
    action_space: Any
    num_envs: int
    autoreset: Autoreset | None
    """How a vector env starts the next episode, or `None` for a single env."""


def describe(env: Any) -> EnvFacts:
    """The facts of a Gymnasium env or vector env, wrapped or not."""
    with needs_extra("gym", "Reading an env"):
        import gymnasium

    if isinstance(env, gymnasium.vector.VectorEnv):
        spaces = env.single_observation_space, env.single_action_space
        return EnvFacts(*spaces, int(env.num_envs), _autoreset(env))
    if isinstance(env, gymnasium.Env):
        return EnvFacts(env.observation_space, env.action_space, 1, None)
    raise InputError(
        f"env must be a Gymnasium Env or VectorEnv, not {type(env).__name__}. "
        "Make one with gymnasium.make or gymnasium.make_vec."
    )


def _autoreset(env: Any) -> Autoreset:
    from gymnasium.vector import AutoresetMode, VectorEnv

    # Every ALE vector env writes its mode into the base class's metadata, where it describes
    # whichever was made last. So that dict is never believed.
    metadata = {} if env.metadata is VectorEnv.metadata else env.metadata
    declared = (
        getattr(env, "autoreset_mode", None)
        or metadata.get("autoreset_mode")
        or getattr(env.unwrapped, "autoreset_mode", AutoresetMode.NEXT_STEP)
    )
    names: dict[AutoresetMode, Autoreset] = {
        AutoresetMode.NEXT_STEP: "next_step",
        AutoresetMode.SAME_STEP: "same_step",
        AutoresetMode.DISABLED: "disabled",
    }
    return names[AutoresetMode(declared)]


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
        shape, dtype = [int(size) for size in space.shape or ()], str(space.dtype)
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
    inner = env.unwrapped

    def ask(method: str, name: str) -> Any:
        if hasattr(env, method):
            return getattr(env, method)(name)
        return inner.call(method, name)[0] if hasattr(inner, "call") else None

    if is_ale_vector(env):
        size, padding = inner.single_observation_space.shape[0], "zero"
    elif ask("has_wrapper_attr", "padding_type"):  # Gymnasium's FrameStackObservation.
        size, padding = (ask("get_wrapper_attr", name) for name in ("stack_size", "padding_type"))
    else:
        return None
    pad = {"zero": "zeros", "reset": "repeat"}.get(padding, "custom")
    return {"size": size, "pad": pad} if size > 1 else None
