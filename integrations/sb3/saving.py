"""How `SB3Buffer` is saved, and takes the place of a model's buffer when it is loaded."""

import os
from typing import Any

from stable_baselines3.her import HerReplayBuffer

from replayspec.fast.buffer import Buffer
from replayspec.integrations.sb3.algorithm import Run, calling_algorithm
from replayspec.integrations.sb3.inherited import WithoutArrays
from replayspec.runtime.progress import OnProgress
from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import ConfigError
from replayspec.spec.spaces import layout_of


class Saving(WithoutArrays):
    """The part of `SB3Buffer` that deals with checkpoints and pickles."""

    buffer: Any
    _whole: BufferConfig
    _run: Any
    _seed: int | None = None

    def save(self, path: str | os.PathLike[str], *, progress: bool | OnProgress = False) -> None:
        """Write a checkpoint. Unlike `save_replay_buffer`, this is atomic and needs no pickle."""
        self.buffer.save(path, progress=progress)

    def restore(self, path: str | os.PathLike[str], *, progress: bool | OnProgress = False) -> None:
        """Replace the stored steps with those that `save` wrote. Open episodes are closed."""
        loaded = Buffer.load(path, **self._goal_functions(), progress=progress)
        for name in ("obs", "action", "extras", "stack", "num_envs"):
            ours, theirs = getattr(self.buffer.config, name), getattr(loaded.config, name)
            if ours != theirs:
                raise ConfigError(f"{name} is {theirs!r} in {path}, but {ours!r} in this buffer.")
        self._adopt(loaded)
        self.truncate_last_trajectory()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_run": None, "_other_callers": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An earlier release's config lacks the later settings.
        self.__dict__.update(state, _other_callers={}, _whole=state["_whole"].replace())
        algorithm, is_sb3 = calling_algorithm()
        if is_sb3 and algorithm.replay_buffer is not None:
            self._replace(algorithm.replay_buffer, algorithm)

    def _replace(self, old: Any, algorithm: Any) -> None:
        """Take the place of a model's buffer, ours or SB3's, and sample as that was told to."""
        self._check_replaces(old)
        run = getattr(old, "_run", None)  # It knows whether the last `learn()` lost a step.
        self._run = run if run and run.algorithm() is algorithm else Run(algorithm)
        self.handle_timeout_termination = old.handle_timeout_termination
        self._seed = getattr(old, "_seed", None)
        plain = {"n_steps": 1, "gamma": None, "relabel_terminated": False}
        settings = {name: getattr(old, name, plain.get(name)) for name in self._SAMPLING}
        has_changed = any(getattr(self, name) != value for name, value in settings.items())
        self.__dict__.update(settings)
        self._adopt(self.buffer, rebuild=has_changed)

    def _check_replaces(self, old: Any) -> None:
        if isinstance(self, HerReplayBuffer) != isinstance(old, HerReplayBuffer):
            raise ConfigError(
                f"The file holds an {type(self).__name__}, but the model's buffer is of the class "
                f"{type(old).__name__}. Build the model with the class that was saved."
            )
        for name, space in (("obs", "observation_space"), ("action", "action_space")):
            saved, wanted = (layout_of(getattr(each, space)) for each in (self, old))
            if saved != wanted:
                raise ConfigError(f"{name} is {saved!r} in the file, but {wanted!r} in the model.")

    def _adopt(self, loaded: Buffer, *, rebuild: bool = False) -> None:
        """Take over these steps and this capacity, but sample as this buffer's options say."""
        seed = loaded.config.seed if self._seed is None else self._seed
        config = loaded.config.replace(
            **self._sampling(), priority=None, on_gap="close", autoreset=None, seed=seed
        )
        self._whole = config.replace(obs=self._whole.obs, stack=None)
        if rebuild or config != loaded.config:
            self.buffer = Buffer._for_episodes(0, config, **self._goal_functions())
            self.buffer.update(loaded)
            self.truncate_last_trajectory()
        else:
            self.buffer = loaded
        size, room = self.size(), config.env_capacity
        self.__dict__.update(buffer_size=room, full=size == room, pos=size % room)
