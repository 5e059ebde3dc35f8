"""`BaseBuffer`: the shell of both of our buffers. It validates, locks, and asks a `Storage`."""

import io
import math
import os
import threading
from typing import IO, Any, ClassVar, Self

import numpy as np

from replayspec.runtime import memory, merging, refusals, validation
from replayspec.runtime.checkpoint import contents
from replayspec.runtime.checkpoint.atomic import replacing
from replayspec.runtime.checkpoint.reader import Checkpoint, open_checkpoint
from replayspec.runtime.goals import GoalFunctions
from replayspec.runtime.progress import OnProgress, reporter, silence
from replayspec.runtime.storage import Storage
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.counts import checked_count
from replayspec.spec.episode import Episode
from replayspec.spec.errors import ConfigError, InputError
from replayspec.spec.features import BUFFER_FEATURES
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import GoalFunction


class BaseBuffer:
    """A replay buffer. A call that raises leaves it as it was."""

    profile: ClassVar[Profile] = Profile(features=BUFFER_FEATURES.keys())
    _storage_class: ClassVar[type[Storage]]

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
        self._beta = validation.checked_beta(config, None)
        self._storage = self._storage_class(config)
        # A checkpoint rebuilds these. Any other attribute is the caller's, or a subclass's.
        self._own_names = {*vars(self), "_own_names"} - earlier

    @classmethod
    def _bytes_needed(cls, config: BufferConfig) -> int:
        return cls._storage_class.bytes_needed(config)

    def __len__(self) -> int:
        """How many steps are kept."""
        with self._lock:
            return len(self._storage)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {len(self):,} of {self.config.capacity:,} steps>"

    # Writing

    def add(
        self,
        obs: Any,
        action: Any,
        reward: Any,
        next_obs: Any,
        terminated: Any,
        truncated: Any,
        *,
        envs: Any = None,
        extras: Any = None,
    ) -> None:
        """Store one step for each env, or for those in `envs`. Arrays lead with the env axis."""
        given = validation.Steps(envs, obs, action, reward, next_obs, terminated, truncated, extras)
        steps = validation.checked_steps(self.config, given)
        with self._lock:
            self._storage.add(steps, envs is None)

    def end_episodes(self, envs: Any = None) -> None:
        """Close open episodes without a flag, as after a manual reset."""
        listed = validation.checked_envs(self.config, envs).tolist()
        with self._lock:
            self._storage.close(listed)

    def clear(self) -> None:
        """Forget every step. An open episode goes on with its id, its `t` and its frames."""
        with self._lock:
            self._storage.clear()

    def update_priorities(self, step_ids: Any, values: Any) -> None:
        """Set each step's priority to `abs(value) + epsilon`. Evicted steps are ignored."""
        ids, numbers = validation.checked_priorities(self.config, step_ids, values)
        with self._lock:
            self._storage.update_priorities(refusals.issued(self._storage, ids), numbers)

    def extend(self, episode: Episode, env: int = 0, *, close: bool = True) -> None:
        """Append an episode to one env, with new ids. An open one closes first.

        With `close=False`, an episode without a final flag stays open, and `add` continues it.
        """
        env = validation.checked_env(self.config, env)
        span = merging.span_of(validation.checked_episode(self.config, episode))
        with self._lock:
            self._storage.write(env, span)
            if close:
                self._storage.close([env])

    def update(self, other: "BaseBuffer") -> None:
        """Append the steps of `other`, oldest first. Its env `i` goes to `i % num_envs`."""
        if not isinstance(other, BaseBuffer):
            raise InputError(
                f"update takes another buffer, not {type(other).__name__}. "
                "To set priorities, call update_priorities."
            )
        if other is self:
            raise InputError("A buffer cannot be updated from itself. Pass a copy.")
        # One order for all threads, so that a.update(b) and b.update(a) cannot deadlock.
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            merging.update(self._storage, other._storage)

    # Drawing

    def seed(self, n: int | None = None) -> None:
        """Draw from here on as if the config's `seed` had been `n`. `None` picks a random one."""
        words = np.random.SFC64(validation.checked_seed(n)).state["state"]["state"]
        with self._lock:
            state = self._storage.sampler_state()
            self._storage.resume_sampler(state._replace(generator=tuple(words.tolist())))

    def sample(self, n: int, beta: float | None = None) -> Batch:
        """Draw `n` rows independently. `beta` overrides the config's."""
        beta = self._beta if beta is None else self._checked_beta(beta)
        if type(n) is not int or not 0 < n <= self._max_rows:
            n = self._checked_draws(n)
        storage, goals = self._storage, self._goal_functions
        with self._lock:
            before = goals and storage.sampler_state()
            try:
                batch = storage.sample(n, beta, goals)
            except BaseException:
                if before:  # The caller's function failed, after the draw.
                    storage.resume_sampler(before)
                raise
            if batch is None:
                raise refusals.nothing_to_draw_error(len(storage))
        return batch

    def sample_sequences(
        self, n: int, length: int, burn_in: int = 0, beta: float | None = None
    ) -> Batch:
        """Draw `n` steps, each with `burn_in` neighbours before it and `length - 1` after."""
        if self._goal_functions:
            raise ConfigError("sample_sequences does not combine with hindsight. Turn that off.")
        length, burn_in = checked_count("length", length), checked_count("burn_in", burn_in, 0)
        beta = self._beta if beta is None else self._checked_beta(beta)
        if type(n) is not int or not 0 < n * (burn_in + length) <= self._max_rows:
            n = self._checked_draws(n, burn_in + length)
        with self._lock:
            if (batch := self._storage.sample_sequences(n, length, burn_in, beta)) is None:
                raise refusals.nothing_to_draw_error(len(self._storage))
        return batch

    def sample_episodes(self, n: int) -> list[Episode]:
        """Draw `n` of `episodes()` independently and uniformly, whatever their priorities."""
        n, storage = self._checked_draws(n), self._storage
        with self._lock:
            if len(storage) == 0:
                raise refusals.nothing_to_draw_error(0)
            episodes = [storage.episode(env, number) for env, number in storage.draw_episodes(n)]
        return [episode for episode in episodes if episode is not None]

    def _checked_beta(self, beta: Any) -> float:
        if isinstance(beta, float) and 0 <= beta < math.inf and self.config.priority:
            return beta
        return validation.checked_beta(self.config, beta)

    def _checked_draws(self, n: Any, rows_each: int = 1) -> int:
        count = checked_count("n", n)
        if (rows := count * rows_each) > self._max_rows:
            memory.check_result(f"n asks for {rows:,} rows", rows * memory.row_bytes(self.config))
        return count

    # Reading by id

    def get(self, step_ids: Any, n_step: int | None = None) -> Batch:
        """The rows of these steps, never relabelled. `n_step` can shorten their windows."""
        ids = validation.checked_ids("step_ids", step_ids)
        n_step = validation.checked_window(self.config, n_step)
        with self._lock:
            if (batch := self._storage.get(ids, n_step, self._beta)) is None:
                raise refusals.no_step_error(self._storage, ids)
        return batch

    def episode(self, id: int) -> Episode:
        """The kept steps of the episode with this `episode_id`."""
        id = checked_count("id", id, minimum=-(2**63))
        number, env = divmod(max(id, 0) - 1, self.config.num_envs)
        with self._lock:
            if (episode := self._storage.episode(env, number)) is None:
                raise refusals.no_episode_error(id)
        return episode

    def episodes(self) -> list[Episode]:
        """Every episode that has a kept step: env by env, oldest first."""
        with self._lock:
            return [BaseBuffer.episode(self, id) for id in self.episode_ids()]

    def step_ids(self, env: int) -> range:
        """The ids of one env's kept steps, oldest first."""
        env = validation.checked_env(self.config, env)
        with self._lock:
            return _ids(self.config, env, self._storage.kept(env))

    def episode_ids(self) -> list[int]:
        """The ids of `episodes()`, without copying their steps."""
        config, kept = self.config, self._storage.kept_episodes
        with self._lock:
            return [id for env in range(config.num_envs) for id in _ids(config, env, kept(env))]

    # Checkpoints

    def save(self, path: str | os.PathLike[str], *, progress: bool | OnProgress = False) -> None:
        """Write a checkpoint to exactly `path`. An earlier one stays until this one is on disk.

        `progress` is `True` for a bar, or a `function(steps_done, steps_in_all)`.
        """
        with (
            reporter(progress, "Saving") as report,
            replacing(validation.checked_path(path)) as file,
        ):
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
        has_it = bool(self._goal_functions and self._goal_functions.compute_terminated)
        with self._lock:
            contents.dump(self._storage, file, report, uses_compute_terminated=has_it)

    def _restore(self, checkpoint: Checkpoint, report: OnProgress) -> None:
        contents.restore(self._storage, checkpoint, report)


def _ids(config: BufferConfig, env: int, numbers: range) -> range:
    stride = config.num_envs
    return range(1 + numbers.start * stride + env, 1 + numbers.stop * stride + env, stride)
