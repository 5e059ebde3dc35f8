"""Checking what `replay_buffer_kwargs` holds."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

import pydantic

from replayspec.spec.config import StackConfig
from replayspec.spec.errors import ConfigError, suggestion
from replayspec.spec.model import explain

_HER_OPTIONS = {
    "hindsight",
    "n_sampled_goal",
    "goal_selection_strategy",
    "copy_info_dict",
    "relabel_terminated",
}


class StackOptions(StackConfig):
    """Says that observations are stacks, so that each frame is stored once."""

    pad: Literal["repeat", "zeros"] = "zeros"
    """What the env puts before an episode's first frame. `VecFrameStack` puts zeros."""
    axis: int | None = None
    """The axis along which frames are joined. By default, the first if it has `size` entries and
    others follow, or else an image's channels, or else the last."""

    @classmethod
    def of(cls, stack: Any) -> Self:
        """The options for a dict of them, or for a size alone."""
        if isinstance(stack, StackConfig):
            stack = stack.model_dump()
        elif isinstance(stack, bool):
            raise ConfigError(f'stack must be "auto", None, a size or a dict, not {stack}.')
        try:
            return cls.model_validate(stack if isinstance(stack, dict) else {"size": stack})
        except pydantic.ValidationError as error:
            raise ConfigError(f"stack: {explain(error)}") from None


def refuse_unknown(names: Iterable[str], cls: type) -> None:
    """Raise for the first of these options, none of which `cls` takes."""
    for name in names:
        if name in ("alpha", "beta") or name.startswith("priorit"):
            raise ConfigError(
                f"{name}: priorities do not work in SB3. Its learners read no importance weights "
                "and report no TD errors, so no priority would ever change. Leave the option out, "
                "or train on replayspec.Buffer in a loop of your own."
            )
        known = {
            parameter.name
            for base in cls.__mro__
            if base.__module__.startswith(__name__.rpartition(".")[0])
            for parameter in inspect.signature(base).parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        }
        fix = suggestion(name, known)
        if name in _HER_OPTIONS:
            fix = "HER is SB3HerBuffer, with n_sampled_goal and goal_selection_strategy."
        raise ConfigError(f"{cls.__name__} has no option {name!r}. {fix}")


@contextmanager
def readable() -> Iterator[None]:
    """Turn pydantic's report on a config that the user never wrote into a `ConfigError`."""
    try:
        yield
    except pydantic.ValidationError as error:
        raise ConfigError(explain(error)) from None
