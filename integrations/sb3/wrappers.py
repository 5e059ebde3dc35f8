"""Finding out how observations are stacked: from the option `stack`, or from the env's wrappers."""

from collections.abc import Iterator
from typing import Any, Literal

from stable_baselines3.common import vec_env
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first

from replayspec.integrations.sb3.options import StackOptions
from replayspec.spec.config import GOAL_KEYS, BufferConfig, StackConfig
from replayspec.spec.errors import ConfigError
from replayspec.spec.tree import Tree

_KEEP_STACKS = (
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    vec_env.VecNormalize,  # A buffer is given the observations from before it.
    vec_env.VecTransposeImage,
    vec_env.VecVideoRecorder,
)


def check_wrappers(env: Any) -> None:
    """Refuse the one order of wrappers in which SB3 does not pass on what the agent saw."""
    is_stacked = False
    for wrapper in _wrappers(env):
        is_stacked |= isinstance(wrapper, vec_env.VecFrameStack)
        if is_stacked and isinstance(wrapper, vec_env.VecNormalize):
            raise ConfigError(
                "With VecNormalize inside VecFrameStack, SB3 gives a buffer single frames for "
                "stacks. Wrap the other way: VecNormalize(VecFrameStack(env, n_stack))."
            )


def find_stacks(
    options: StackOptions | Literal["auto"], env: Any, space: Any, config: BufferConfig
) -> tuple[StackConfig, Tree] | None:
    """The stack's config, and for each field its axis, or `None` if that field is stored whole."""
    fields = dict(space.spaces) if isinstance(config.obs, dict) else {None: space}
    size, axes = _vec_frame_stack(env)
    stackable = [key for key in fields if not (config.hindsight and key in GOAL_KEYS)]
    if not isinstance(options, StackOptions):
        if size == 1 or not stackable:
            return None
        options = StackOptions(size=size)
    elif options.axis is not None or options.size != size or not axes:
        axes = {key: _axis(field, options) for key, field in fields.items()}
    keys = options.keys or stackable
    stack = StackConfig(size=options.size, pad=options.pad, keys=options.keys)
    config.replace(stack=stack)  # Refuses keys that do not fit.
    for key in keys:
        shape, axis = fields[key].shape, axes[key]
        if not -len(shape) <= axis < len(shape) or shape[axis] % stack.size:
            raise ConfigError(
                f"stack: {'obs' if key is None else f'obs.{key}'} has shape {shape}, which does "
                f"not hold {stack.size} frames along axis {axis}. Set size, axis or keys to match."
            )
    found = {key: axes[key] % len(fields[key].shape) if key in keys else None for key in fields}
    return stack, found.get(None, found)


def _wrappers(env: Any) -> Iterator[Any]:
    while isinstance(env, vec_env.VecEnvWrapper):
        yield env
        env = env.venv


def _vec_frame_stack(env: Any) -> tuple[int, dict[Any, int]]:
    """The size and axes of a `VecFrameStack`, unless a wrapper around it may change its stacks."""
    transposed: list[Any] = []
    for wrapper in _wrappers(env):
        if type(wrapper) is vec_env.VecFrameStack:
            stacker = wrapper.stacked_obs
            parts = getattr(stacker, "sub_stacked_observations", {None: stacker})
            axes = {key: part.repeat_axis for key, part in parts.items()}
            # Height, width and channels become channels, height and width.
            return stacker.n_stack, {key: axis + (key in transposed) for key, axis in axes.items()}
        if type(wrapper) not in _KEEP_STACKS:
            break
        if type(wrapper) is vec_env.VecTransposeImage and not wrapper.skip:
            transposed = vars(wrapper).get("image_space_keys", [None])
    return 1, {}


def _axis(space: Any, options: StackOptions) -> int:
    if options.axis is not None:
        return options.axis
    if len(space.shape) > 1 and space.shape[0] == options.size:
        return 0
    return 0 if is_image_space(space) and is_image_space_channels_first(space) else -1
