"""`SB3Buffer`: `Buffer` behind the interface of SB3's replay buffers."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, ReplayBufferSamples

from replayspec.fast.buffer import Buffer
from replayspec.integrations.sb3.algorithm import (
    Run,
    agreed_window,
    calling_algorithm,
    with_whole_finals,
)
from replayspec.integrations.sb3.options import StackOptions, readable, refuse_unknown
from replayspec.integrations.sb3.stacks import FrameStacks
from replayspec.integrations.sb3.wrappers import check_wrappers, find_stacks
from replayspec.runtime.progress import OnProgress
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import ConfigError, InputError
from replayspec.spec.spaces import layout_of
from replayspec.spec.tree import Array, Tree, map_tree

_CPU = torch.device("cpu")
_ARRAYS = {"observations", "next_observations", "actions", "rewards", "dones", "timeouts"}


class SB3Buffer(ReplayBuffer):
    """Replaces SB3's `ReplayBuffer`, `DictReplayBuffer` and `NStepReplayBuffer`.

    The arguments up to `handle_timeout_termination` are SB3's.

    Args:
        n_steps: The length of n-step returns. By default the algorithm's.
        gamma: Their discount. By default the algorithm's, from which it may not differ.
        stack: How observations are stacked, so that each frame is stored once: `"auto"` to follow
            a `VecFrameStack`, `None` to store them whole, a size, or a dict of `StackOptions`.
        seed: By default drawn from NumPy's global generator, which the algorithm's `seed` seeds.
    """

    _SAMPLING: ClassVar[tuple[str, ...]] = ("n_steps", "gamma")
    """The attributes that decide what rows are made of the stored steps."""
    pos: int

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        device: Any = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        *,
        n_steps: int | None = None,
        gamma: float | None = None,
        stack: Literal["auto"] | int | dict[str, Any] | None = "auto",
        seed: int | None = None,
        **unknown: Any,
    ) -> None:
        refuse_unknown(unknown, type(self))
        if optimize_memory_usage:
            raise ConfigError(
                "optimize_memory_usage makes SB3 edit arrays that this buffer does not have. "
                "Leave it out: each observation is stored once anyway, and time limits still work."
            )
        # Not ReplayBuffer's constructor, which allocates its own storage.
        BaseBuffer.__init__(self, buffer_size, observation_space, action_space, device, n_envs)
        self.buffer_size = max(buffer_size // n_envs, 1)
        self.optimize_memory_usage = False
        self.handle_timeout_termination = handle_timeout_termination

        algorithm = calling_algorithm("_setup_model")
        self._run = algorithm and Run(algorithm)
        self.n_steps, self.gamma = agreed_window(algorithm, n_steps, gamma)
        action = layout_of(action_space, "action").model_dump()  # type: ignore[union-attr]
        self._action_shape = (n_envs, *action["shape"])
        with readable():
            self._whole = BufferConfig(
                capacity=self.buffer_size * n_envs,
                num_envs=n_envs,
                obs=layout_of(observation_space, "obs"),
                action={**action, "dtype": self._maybe_cast_dtype(action_space.dtype)},
                seed=int(np.random.randint(2**63, dtype=np.int64)) if seed is None else seed,
                on_gap="close",
                **self._sampling(),
            )
            self._stack_option = stack if stack in ("auto", None) else StackOptions.of(stack)
        self._stacks: FrameStacks | None = None
        parts = getattr(observation_space, "spaces", {None: observation_space})
        self._discrete = [key for key, part in parts.items() if isinstance(part, spaces.Discrete)]
        # A model that is loaded without an env, only to predict, needs no storage.
        if algorithm is None or algorithm.env is not None:
            _ = self.buffer

    @cached_property
    def buffer(self) -> Buffer:
        """The `Buffer` inside, for its episodes and ids. Box actions are scaled to [-1, 1]."""
        env = getattr(self._run and self._run.algorithm(), "env", None)
        check_wrappers(env)
        config, space = self._whole, self.observation_space
        with readable():
            if found := self._stack_option and find_stacks(self._stack_option, env, space, config):
                self._stacks = FrameStacks(config, *found)
                config = self._stacks.config
        return Buffer(config, **self._goal_functions())

    def _sampling(self) -> dict[str, Any]:
        """The config's settings for `_SAMPLING`."""
        return {"n_step": self.n_steps, "gamma": 1.0 if self.gamma is None else self.gamma}

    def _goal_functions(self) -> dict[str, Any]:
        return {}

    # Writing

    def add(
        self,
        obs: Tree,
        next_obs: Tree,
        action: Array,
        reward: Array,
        done: Array,
        infos: Sequence[dict[str, Any]],
    ) -> None:
        """Store one step for each env. An `obs` that does not follow on starts a new episode."""
        buffer = self.buffer
        if len(infos) != self.n_envs:
            raise InputError(
                f"This buffer was built for {self.n_envs} envs, but infos has {len(infos)}. "
                "Pass one dict for each env, and load a buffer into a model with as many envs."
            )
        algorithm = self._run and self._run.source_of(obs)
        if algorithm and (interruption := self._run.interruption(algorithm)):
            self.truncate_last_trajectory()
            if interruption == "lost_step":
                return

        terminated = truncated = done
        if np.count_nonzero(done):
            done = np.asarray(done, bool)
            truncated = np.zeros_like(done)
            if self.handle_timeout_termination:
                truncated = done & [bool(info.get("TimeLimit.truncated")) for info in infos]
            terminated = done & ~truncated
            if algorithm:
                next_obs = with_whole_finals(algorithm, next_obs, done, infos)
        if self._discrete:
            obs, next_obs = self._shaped(obs, (-1,)), self._shaped(next_obs, (-1,))
        action = np.asarray(action)
        if action.shape != self._action_shape and action.size == self.n_envs * self.action_dim:
            action = action.reshape(self._action_shape)

        if self._stacks:
            step = obs, action, reward, next_obs, terminated, truncated
            self._stacks.add(buffer, step, known_to_stack=self._stack_option == "auto")
        else:
            buffer.add(obs, action, reward, next_obs, terminated, truncated)
        self.pos += 1
        if self.pos == self.buffer_size:
            self.pos, self.full = 0, True

    def truncate_last_trajectory(self, envs: Any = None) -> None:
        """Close the open episodes, so that no return or goal reaches past a reset of your own."""
        self.buffer.end_episodes(envs)
        if self._stacks:
            self._stacks.forget(envs)

    def reset(self) -> None:
        """Forget every step."""
        self.buffer.clear()
        self.pos, self.full = 0, False

    def size(self) -> int:
        """How many steps each env holds."""
        return -(-len(self.buffer) // int(self.n_envs))

    # Reading

    def sample(self, batch_size: int, env: Any = None) -> Any:
        """Draw a batch of tensors. `env` is the `VecNormalize` to apply, if any."""
        if self._run and self.gamma is not None:
            self._run.check_gamma(self.gamma)
        batch = self._draw(batch_size, env if env is not None and env.norm_reward else None)
        obs, next_obs, tensor = batch.obs, batch.next_obs, self._tensor
        if self._stacks:
            obs, next_obs = self._stacks.joined(obs), self._stacks.joined(next_obs)
        if self._discrete:
            obs, next_obs = self._shaped(obs, (-1, 1)), self._shaped(next_obs, (-1, 1))
        if env is not None and env.norm_obs:
            obs, next_obs = env.normalize_obs(obs), env.normalize_obs(next_obs)
        return (DictReplayBufferSamples if isinstance(obs, dict) else ReplayBufferSamples)(
            map_tree(tensor, obs),
            tensor(batch.action.reshape(-1, self.action_dim)),
            map_tree(tensor, next_obs),
            tensor(batch.terminated.astype(np.float32)[:, None]),
            tensor(batch.reward[:, None]),
            None if self.gamma is None else tensor(batch.discount[:, None]),
        )

    def _draw(self, count: int, normalizer: Any) -> Batch:
        batch = self.buffer.sample(count)
        if normalizer is not None:
            batch.reward = self._normalized_returns(batch, normalizer)
        return batch

    def _normalized_returns(self, batch: Batch, normalizer: Any) -> Array:
        """`VecNormalize` clips each reward, so an n-step sum has to be taken apart."""
        if self.n_steps == 1:
            return np.asarray(normalizer.normalize_reward(batch.reward))
        buffer, offsets = self.buffer, np.arange(min(self.n_steps, self.buffer_size))
        ids = batch.step_id[:, None] + offsets * self.n_envs
        stops = np.array([buffer.step_ids(env).stop for env in range(self.n_envs)])
        exists = ids < stops[batch.env, None]
        steps = buffer.get(np.where(exists, ids, ids[:, :1]), n_step=1)
        in_window = exists & (steps.episode_id.reshape(ids.shape) == batch.episode_id[:, None])
        rewards = normalizer.normalize_reward(steps.reward).reshape(ids.shape)
        return np.asarray((rewards * in_window) @ self.gamma**offsets, np.float32)

    def _tensor(self, array: Array) -> Any:
        tensor = torch.from_numpy(array)
        return tensor if self.device == _CPU else tensor.to(self.device)

    def _shaped(self, obs: Tree, shape: tuple[int, ...]) -> Tree:
        """SB3 gives a Discrete observation an axis of one, which we do not store."""
        if not isinstance(obs, dict):
            return np.asarray(obs).reshape(shape)
        return {
            k: np.asarray(v).reshape(shape) if k in self._discrete else v for k, v in obs.items()
        }

    def __getattr__(self, name: str) -> Any:
        hint = " Read its steps from .buffer, as in .buffer.episodes()." if name in _ARRAYS else ""
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.{hint}")

    # Saving and loading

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
        return {**vars(self), "_run": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if (algorithm := calling_algorithm("load_replay_buffer")) is None:
            return
        self._run, replaced = Run(algorithm), algorithm.replay_buffer
        if not isinstance(replaced, SB3Buffer):
            return
        self._check_replaces(replaced)
        self.handle_timeout_termination = replaced.handle_timeout_termination
        settings = {name: getattr(replaced, name) for name in self._SAMPLING}
        if any(getattr(self, name) != value for name, value in settings.items()):
            self.__dict__.update(settings)
            self._adopt(self.buffer, rebuild=True)

    def _check_replaces(self, other: "SB3Buffer") -> None:
        if self._SAMPLING != other._SAMPLING:
            raise ConfigError(
                f"The file holds an {type(self).__name__}, but the model has an "
                f"{type(other).__name__}. Build the model with the class that was saved."
            )
        for name in ("obs", "action"):
            saved, wanted = getattr(self._whole, name), getattr(other._whole, name)
            if saved != wanted:
                raise ConfigError(f"{name} is {saved!r} in the file, but {wanted!r} in the model.")

    def _adopt(self, loaded: Buffer, *, rebuild: bool = False) -> None:
        """Take over these steps and this capacity, but sample as this buffer's options say."""
        config = loaded.config.replace(
            **self._sampling(), priority=None, on_gap="close", autoreset=None
        )
        if rebuild or config != loaded.config:
            self.buffer = Buffer(config, **self._goal_functions())
            self.buffer.update(loaded)
            self.truncate_last_trajectory()
        else:
            self.buffer = loaded
        self.buffer_size = config.env_capacity
        self.full, self.pos = self.size() == self.buffer_size, self.size() % self.buffer_size
