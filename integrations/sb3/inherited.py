"""The parts of SB3's buffer classes that cannot work here. Each says so, and none is ignored."""

from typing import Any

from stable_baselines3.common.buffers import ReplayBuffer

from replayspec.spec.errors import ConfigError

_HOOKS = (
    "_get_samples",
    "_get_real_samples",
    "_get_virtual_samples",
    "_sample_goals",
    "_normalize_obs",
    "_normalize_reward",
    "to_torch",
)


class Fixed:
    """An attribute that can be assigned once. Having no `__get__`, it is read like any other."""

    def __init__(self, advice: str = "Give it when you build or load the model.") -> None:
        self._advice = advice

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, buffer: Any, value: Any) -> None:
        if vars(buffer).setdefault(self._name, value) != value:
            raise ConfigError(f"This buffer's {self._name} cannot be changed. {self._advice}")


def _absent(name: str) -> Any:
    def refuse(buffer: Any, *_: Any) -> None:
        raise AttributeError(
            f"{type(buffer).__name__} has no attribute {name!r}. "
            "Read its steps from .buffer, as in .buffer.episodes()."
        )

    return property(refuse, refuse)


class WithoutArrays(ReplayBuffer):
    """A `ReplayBuffer` whose steps are kept and drawn by something else."""

    observations = _absent("observations")
    next_observations = _absent("next_observations")
    actions = _absent("actions")
    rewards = _absent("rewards")
    dones = _absent("dones")
    timeouts = _absent("timeouts")

    pos: Any = Fixed("To empty the buffer, call reset().")
    full: Any = Fixed("To empty the buffer, call reset().")
    buffer_size: Any = Fixed()
    n_envs: Any = Fixed()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for hook in _HOOKS:
            author = next((base for base in cls.__mro__ if hook in vars(base)), ReplayBuffer)
            if not author.__module__.startswith("stable_baselines3."):
                raise ConfigError(
                    f"{author.__name__} overrides {hook}, which this buffer never calls. "
                    "Override sample instead, and change what super().sample returns."
                )
