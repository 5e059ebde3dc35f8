"""`SB3Buffer`: `Buffer` behind the interface of SB3's replay buffers."""

import sys
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, ReplayBufferSamples

from replayspec.fast.buffer import Buffer
from replayspec.integrations.sb3 import ends
from replayspec.integrations.sb3.algorithm import Run, agreed_window, calling_algorithm
from replayspec.integrations.sb3.drawing import normalized_returns, seed_from_numpy
from replayspec.integrations.sb3.inherited import Fixed
from replayspec.integrations.sb3.options import StackOptions, readable, refuse_unknown
from replayspec.integrations.sb3.saving import Saving
from replayspec.integrations.sb3.stacks import FrameStacks
from replayspec.integrations.sb3.wrappers import check_wrappers, find_stacks
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import ConfigError, GapError
from replayspec.spec.spaces import layout_of
from replayspec.spec.tree import Array, Tree, map_tree

_CPU = torch.device("cpu")


class SB3Buffer(Saving):
    """Replaces SB3's `ReplayBuffer`, `DictReplayBuffer` and `NStepReplayBuffer`.

    The arguments up to `handle_timeout_termination` are SB3's.

    Args:
        n_steps: The length of n-step returns. By default the algorithm's.
        gamma: Their discount. By default the algorithm's, from which it may not differ.
        stack: How observations are stacked, so that each frame is stored once: `"auto"` to follow
            a `VecFrameStack`, `None` to store them whole, a size, or a dict of `StackOptions`.
        seed: Gives the buffer a generator of its own. By default, each batch is decided by NumPy's
            global generator, as in SB3.
    """

    _SAMPLING: ClassVar[tuple[str, ...]] = ("n_steps", "gamma")
    """The attributes that decide what rows are made of the stored steps."""
    n_steps: Any = Fixed()
    gamma: Any = Fixed()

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
        algorithm = calling_algorithm().algorithm
        if optimize_memory_usage and algorithm:
            raise ConfigError(
                "optimize_memory_usage makes SB3 edit arrays that this buffer does not have. "
                "Leave it out: each observation is stored once anyway, and time limits still work."
            )
        # Not ReplayBuffer's constructor, which allocates its own storage.
        size = max(buffer_size // n_envs, 1)
        BaseBuffer.__init__(self, size, observation_space, action_space, device, n_envs)
        self.optimize_memory_usage = False
        self.handle_timeout_termination = handle_timeout_termination

        self._run, self._seed = algorithm and Run(algorithm), seed
        self._other_callers: dict[int, object] = {}
        """Code that was found not to be SB3's, by id, since searching the stack is slow."""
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
        self._stacks = self._stacks_for(getattr(self._run and self._run.algorithm(), "env", None))
        return Buffer(
            self._stacks.config if self._stacks else self._whole, **self._goal_functions()
        )

    @cached_property
    def _envs(self) -> Array:
        """`Buffer.add` takes the rows of named envs as real. SB3 has no reset-only rows."""
        return np.arange(self.n_envs)

    @cached_property
    def _no_flags(self) -> bytes:
        return bytes(int(self.n_envs))

    def _stacks_for(self, env: Any) -> FrameStacks | None:
        check_wrappers(env)
        option, whole = self._stack_option, self._whole
        with readable():
            found = option and find_stacks(option, env, self.observation_space, whole)
            return FrameStacks(whole, *found) if found else None

    def _sampling(self) -> dict[str, Any]:
        """The config's settings for `_SAMPLING`."""
        return {"n_step": self.n_steps, "gamma": 1.0 if self.gamma is None else self.gamma}

    def _goal_functions(self) -> dict[str, Any]:
        return {}

    # Following the algorithm

    def _meet_caller(self, method: str) -> Any:
        """Follow the algorithm that is calling `method`, if this buffer has been assigned to it.

        Returns that algorithm if the call is SB3's own.
        """
        frame = sys._getframe(2)
        while frame.f_code.co_name == method and frame.f_back:  # A subclass's override.
            frame = frame.f_back
        if id(frame.f_code) in self._other_callers:
            return None
        algorithm, is_sb3 = calling_algorithm()
        if algorithm is not None and algorithm.replay_buffer is self:
            if not self._run or self._run.algorithm() is not algorithm:
                run = Run(algorithm)
                agreed_window(algorithm, self.n_steps, self.gamma)
                self._meet_env(algorithm.env)
                self.truncate_last_trajectory()
                self._run = run
            if is_sb3:
                return algorithm
        self._other_callers[id(frame.f_code)] = frame.f_code
        return None

    def _meet_env(self, env: Any) -> None:
        """The algorithm's env may be a new one. An empty buffer can still store what suits that."""
        stacks = self._stacks_for(env)
        if not len(self.buffer) and (stacks and stacks.form) != (
            self._stacks and self._stacks.form
        ):
            config = stacks.config if stacks else self._whole
            self.buffer = Buffer._for_episodes(0, config, **self._goal_functions())
            self._stacks = stacks

    # Writing

    def add(
        self, obs: Tree, next_obs: Tree, action: Array, reward: Array, done: Array, infos: Any
    ) -> None:
        """Store one step for each env. An `obs` that does not follow on starts a new episode."""
        algorithm = (self._run and self._run.source_of(obs)) or self._meet_caller("add")
        if (algorithm or self.handle_timeout_termination) and (
            type(infos) is not list or len(infos) != self.n_envs
        ):
            ends.check_infos(infos, self.n_envs)
        if algorithm and (restart := self._run.restart(algorithm)):
            self._meet_env(algorithm.env)
            if restart != "going_on":
                self.truncate_last_trajectory()
            if restart == "lost_step":
                return

        terminated = truncated = done
        # Comparing bytes is much quicker than counting.
        is_quiet = type(done) is np.ndarray and done.tobytes() == self._no_flags
        if has_ended := not is_quiet and np.count_nonzero(done):
            terminated, truncated = ends.flags(done, infos, self.handle_timeout_termination)
            if algorithm:
                ends.check_finals(truncated, infos)
                next_obs = ends.with_whole_finals(algorithm, next_obs, done, infos)
        if self._discrete:
            obs, next_obs = self._shaped(obs, (-1,)), self._shaped(next_obs, (-1,))
        if getattr(action, "shape", None) != self._action_shape:
            action = np.asarray(action)
            if action.size == self.n_envs * self.action_dim:
                action = action.reshape(self._action_shape)

        buffer = self.buffer
        if self._stacks:
            is_known = bool(algorithm) and self._stack_option == "auto"
            finals = []
            if algorithm and has_ended:
                finals = ends.exact_finals(algorithm, done if is_known else truncated, infos)
            step = obs, action, reward, next_obs, terminated, truncated
            self._stacks.add(buffer, step, finals, known_to_stack=is_known)
        else:
            try:
                buffer.add(obs, action, reward, next_obs, terminated, truncated, envs=self._envs)
            except GapError as error:
                self._accept_as_unrelated(error)
                buffer.add(obs, action, reward, next_obs, terminated, truncated, envs=self._envs)
        state = self.__dict__
        state["pos"] += 1
        if state["pos"] == state["buffer_size"]:
            state.update(pos=0, full=True)

    def _accept_as_unrelated(self, error: GapError) -> None:
        """Many gaps in a row turn n-step returns off. That is right only for demonstrations."""
        if not self._run or calling_algorithm().algorithm:
            raise GapError(
                f"{error}\n- To add unrelated transitions to an {type(self).__name__}, call "
                "truncate_last_trajectory() before each."
            ) from None
        self.truncate_last_trajectory()

    def truncate_last_trajectory(self, envs: Any = None) -> None:
        """Close the open episodes, so that no return or goal reaches past a reset of your own."""
        self.buffer.end_episodes(envs)
        if self._stacks:
            self._stacks.forget(envs)

    def reset(self) -> None:
        """Forget every step."""
        self.buffer.clear()
        self.__dict__.update(pos=0, full=False)

    def size(self) -> int:
        """How many steps each env holds."""
        return -(-len(self.buffer) // int(self.n_envs))

    # Reading

    def sample(self, batch_size: int, env: Any = None) -> Any:
        """Draw a batch of tensors. `env` is the `VecNormalize` to apply, if any."""
        if not (self._run and self._run.check_window(self.n_steps, self.gamma)):
            self._meet_caller("sample")
        if self._seed is None:
            seed_from_numpy(self.buffer)
        batch = self._draw(batch_size, env if env is not None and env.norm_reward else None)
        obs, next_obs = batch.obs, batch.next_obs
        tensor = torch.from_numpy if self.device == _CPU else self._on_device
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
            batch.reward = normalized_returns(self.buffer, batch, normalizer)
        return batch

    def _on_device(self, array: Array) -> Any:
        return torch.from_numpy(array).to(self.device)

    def _shaped(self, obs: Tree, shape: tuple[int, ...]) -> Tree:
        """SB3 gives a Discrete observation an axis of one, which we do not store."""
        if not isinstance(obs, dict):
            return np.asarray(obs).reshape(shape)
        return {
            k: np.asarray(v).reshape(shape) if k in self._discrete else v for k, v in obs.items()
        }
