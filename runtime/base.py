"""What the reference and the tuned buffer share: everything that storage does not decide."""

import io
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import IO, Any, ClassVar, Self

from replayspec.runtime import memory, merging
from replayspec.runtime.checkpoint.atomic import replacing
from replayspec.runtime.checkpoint.format import Header
from replayspec.runtime.checkpoint.reader import Checkpoint, open_checkpoint
from replayspec.runtime.checkpoint.writer import write_checkpoint
from replayspec.runtime.exchange import EnvState, SamplerState, Span
from replayspec.runtime.goals import GoalFunctions
from replayspec.runtime.progress import OnProgress, counted, reporter, silence
from replayspec.runtime.validation import (
    checked_count,
    checked_env,
    checked_envs,
    checked_episode,
    checked_path,
)
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.errors import ConfigError, EmptyBufferError, InputError
from replayspec.spec.features import BUFFER_FEATURES
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import GoalFunction

SPAN_BYTES = 1 << 21
"""Steps travel in spans of about this size, which stay in the cache and cost little memory."""


class BaseBuffer(ABC):
    """A replay buffer. A call that raises leaves it as it was."""

    profile: ClassVar[Profile] = Profile(features=BUFFER_FEATURES.keys())

    def __init__(
        self,
        config: BufferConfig,
        compute_reward: GoalFunction | None = None,
        compute_terminated: GoalFunction | None = None,
    ) -> None:
        if not isinstance(config, BufferConfig):
            raise ConfigError(f"config must be a BufferConfig, not {type(config).__name__}.")
        memory.check_fits(config, self._bytes_needed(config))
        earlier = set(vars(self))
        self.config = config
        self._goal_functions = GoalFunctions.of(config, compute_reward, compute_terminated)
        self._lock = threading.RLock()
        self._max_rows = memory.machine_bytes() // memory.row_bytes(config)
        self._allocate(config)
        # A checkpoint rebuilds these. Any other attribute is the caller's, or a subclass's.
        self._own_names = {*vars(self), "_own_names"} - earlier

    @abstractmethod
    def _allocate(self, config: BufferConfig) -> None:
        """Set up the storage of an empty buffer."""

    @abstractmethod
    def __len__(self) -> int:
        """How many steps are kept."""

    @abstractmethod
    def get(self, step_ids: Any, n_step: int | None = None) -> Batch:
        """The rows of these steps, never relabelled. `n_step` can shorten their windows."""

    @abstractmethod
    def episode(self, id: int) -> Episode:
        """The kept steps of the episode with this `episode_id`."""

    @abstractmethod
    def episodes(self) -> list[Episode]:
        """Every episode that has a kept step: env by env, oldest first."""

    def step_ids(self, env: int) -> range:
        """The ids of one env's kept steps, oldest first."""
        env, stride = checked_env(self.config, env), self.config.num_envs
        with self._lock:
            kept = self._kept(env)
        return range(1 + kept.start * stride + env, 1 + kept.stop * stride + env, stride)

    def episode_ids(self) -> list[int]:
        """The ids of `episodes()`, without copying their steps."""
        ids: list[int] = []
        stride = self.config.num_envs
        with self._lock:
            for env in range(stride):
                if kept := self.step_ids(env):
                    oldest, newest = self.get([kept[0], kept[-1]]).episode_id
                    ids += range(oldest, newest + 1, stride)
        return ids

    def end_episodes(self, envs: Any = None) -> None:
        """Close open episodes without a flag, as after a manual reset."""
        listed = checked_envs(self.config, envs).tolist()
        with self._lock:
            self._close(listed)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {len(self):,} of {self.config.capacity:,} steps>"

    # The primitives from which extend, update, save, load, pickle and deepcopy follow. The caller
    # holds the lock and passes only valid arguments. See `spec.exchange` for the records.

    @classmethod
    @abstractmethod
    def _bytes_needed(cls, config: BufferConfig) -> int:
        """About how much memory a full buffer takes. It is asked before anything is allocated."""

    @abstractmethod
    def _kept(self, env: int) -> range:
        """The numbers of the env's kept steps. The range stops at `steps_added`, even if empty."""

    @abstractmethod
    def _read(self, env: int, numbers: range) -> Span:
        """The steps with these numbers, which are a non-empty part of `_kept(env)`.

        `starts` lists the steps that are the oldest kept ones of their episodes, and no others.
        `mass` is set if the config has priorities. The arrays may be views of the storage: the
        caller only reads them, and only until it releases the lock.
        """

    @abstractmethod
    def _write(self, env: int, span: Span) -> None:
        """Copy in the span's steps as if added, with the env's next numbers, evicting as usual.

        The span may be longer than the env's capacity. Steps before `starts[0]` continue the open
        episode, and each start closes that and begins a new one. The last episode stays open unless
        its last step has a flag. Steps get `span.mass` exactly, or a new step's priority if that is
        `None`. The largest priority and an expected reset-only row stay as they are.
        """

    @abstractmethod
    def _close(self, envs: Sequence[int]) -> None:
        """Close the open episodes of these envs. An expected reset-only row stays expected."""

    @abstractmethod
    def _env_state(self, env: int) -> EnvState:
        """The env's state now. Its arrays may be views, as in `_read`."""

    @abstractmethod
    def _resume(self, env: int, state: EnvState) -> None:
        """Give this state to an env of a new buffer that nothing was written to. It keeps no steps.

        So `open_frames` is set whenever `open_t` is above 0. To restore kept steps, the caller
        passes the counts from before the oldest of them and no open episode, then calls `_write`.
        """

    @abstractmethod
    def _sampler_state(self) -> SamplerState:
        """The generator and the largest priority now."""

    @abstractmethod
    def _resume_sampler(self, state: SamplerState) -> None:
        """Set the generator and the largest priority."""

    # Merging

    def extend(self, episode: Episode, env: int = 0, *, close: bool = True) -> None:
        """Append an episode to one env, with new ids. An open one closes first.

        With `close=False`, an episode without a final flag stays open, and `add` continues it.
        """
        env = checked_env(self.config, env)
        span = merging.span_of(checked_episode(self.config, episode))
        with self._lock:
            self._write(env, span)
            if close:
                self._close([env])

    def update(self, other: "BaseBuffer") -> None:
        """Append the steps of `other`, oldest first. Its env `i` goes to `i % num_envs`."""
        if not isinstance(other, BaseBuffer):
            raise InputError(
                f"update takes another buffer, not {type(other).__name__}. "
                "To set priorities, call update_priorities."
            )
        if other is self:
            raise InputError("A buffer cannot be updated from itself. Pass a copy.")
        target, source = self.config, other.config
        merging.check_same_layout(target, source)
        # One order for all threads, so that a.update(b) and b.update(a) cannot deadlock.
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            if target.lookback > source.lookback:
                for _, span in other._spans():
                    merging.check_stacks(span, target, source)
            for env, span in other._spans():
                self._write(env % target.num_envs, merging.adapted(span, target, source))
            self._close(range(target.num_envs))

    def _spans(self) -> Iterator[tuple[int, Span]]:
        """Every kept step, with its env: env by env, oldest first."""
        length = max(1, SPAN_BYTES // memory.step_bytes(self.config))
        for env in range(self.config.num_envs):
            kept = self._kept(env)
            for start in range(0, len(kept), length):
                yield env, self._read(env, kept[start : start + length])

    # Checkpoints

    def save(self, path: str | os.PathLike[str], *, progress: bool | OnProgress = False) -> None:
        """Write a checkpoint to exactly `path`. An earlier one stays until this one is on disk.

        `progress` is `True` for a bar, or a `function(steps_done, steps_in_all)`.
        """
        with reporter(progress, "Saving") as report, replacing(checked_path(path)) as file:
            self._dump(file, report)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        compute_reward: GoalFunction | None = None,
        compute_terminated: GoalFunction | None = None,
        *,
        progress: bool | OnProgress = False,
    ) -> Self:
        """The buffer that either of our classes saved. A file holds no code, so pass that again."""
        with reporter(progress, "Loading") as report, open_checkpoint(path) as checkpoint:
            if checkpoint.header.uses_compute_terminated and compute_terminated is None:
                raise ConfigError(f"{path} was saved with compute_terminated. Pass it to load too.")
            try:
                memory.check_fits(checkpoint.config, cls._bytes_needed(checkpoint.config))
            except ConfigError as error:
                raise checkpoint.archive.refusal(f"is too large to load here. {error}") from None
            buffer = cls(checkpoint.config, compute_reward, compute_terminated)
            buffer._restore(checkpoint, report)
        return buffer

    def __getstate__(self) -> dict[str, Any]:
        file = io.BytesIO()
        self._dump(file, silence)
        functions = vars(self._goal_functions) if self._goal_functions else {}
        others = {name: value for name, value in vars(self).items() if name not in self._own_names}
        return {"checkpoint": file.getvalue(), "functions": functions, "attributes": others}

    def __setstate__(self, state: dict[str, Any]) -> None:
        checkpoint = Checkpoint(io.BytesIO(state["checkpoint"]), "The pickled buffer")
        BaseBuffer.__init__(self, checkpoint.config, **state["functions"])
        self._restore(checkpoint, silence)
        vars(self).update(state["attributes"])

    def _dump(self, file: IO[bytes], report: OnProgress) -> None:
        functions = self._goal_functions
        with self._lock:
            sampler = self._sampler_state()
            header = Header(
                config=self.config,
                generator=sampler.generator,
                largest_priority=sampler.largest_priority,
                uses_compute_terminated=bool(functions and functions.compute_terminated),
            )
            states = [self._env_state(env) for env in range(self.config.num_envs)]
            write_checkpoint(file, header, states, counted(self._spans(), len(self), report))

    def _restore(self, checkpoint: Checkpoint, report: OnProgress) -> None:
        header = checkpoint.header
        with self._lock:
            self._resume_sampler(
                SamplerState(generator=header.generator, largest_priority=header.largest_priority)
            )
            for env, state in enumerate(checkpoint.states):
                self._resume(env, state)
            for env, span in counted(checkpoint.spans(), checkpoint.steps, report):
                self._write(env, span)
            self._close(checkpoint.closed_envs())

    # Checks that both buffers make

    def _checked_draws(self, n: Any) -> int:
        count = checked_count("n", n)
        if len(self) == 0:
            raise EmptyBufferError("The buffer is empty. Add a step before you sample.")
        self._check_rows(count)
        return count

    def _check_rows(self, rows: int) -> None:
        if rows > self._max_rows:
            raise InputError(
                f"n asks for {rows:,} rows, which need {rows * memory.row_bytes(self.config):,} "
                f"bytes, but this machine has {memory.machine_bytes():,}. Draw fewer."
            )

    def _checked_window(self, n_step: Any) -> int:
        most = self.config.n_step
        if n_step is not None and checked_count("n_step", n_step) > most:
            raise InputError(f"n_step must be at most the config's {most}, not {n_step}.")
        return most if n_step is None else int(n_step)

    def _checked_sequence(self, length: Any, burn_in: Any) -> tuple[int, int]:
        if self.config.hindsight:
            raise ConfigError("sample_sequences does not combine with hindsight. Turn that off.")
        return checked_count("length", length), checked_count("burn_in", burn_in, minimum=0)
