"""`BaseBuffer`: the shell of both of our buffers. It validates, locks, and asks a `Storage`."""

import math
from typing import Any, ClassVar

import numpy as np

from replayspec.runtime import memory, merging, refusals, validation
from replayspec.runtime.ends import adding
from replayspec.runtime.holder import StorageHolder
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.counts import checked_count
from replayspec.spec.episode import Episode
from replayspec.spec.errors import ConfigError, InputError
from replayspec.spec.features import BUFFER_FEATURES
from replayspec.spec.origins import untagged
from replayspec.spec.profile import Profile
from replayspec.spec.tree import Array


class BaseBuffer(StorageHolder):
    """A replay buffer. A call that is refused leaves it as it was."""

    profile: ClassVar[Profile] = Profile(features=BUFFER_FEATURES.keys())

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
        steps, has_stacks = adding.checked(self.config, given)
        self._change(adding.add, self._storage, steps, envs is None, has_stacks)

    def end_episodes(self, envs: Any = None) -> None:
        """Close open episodes without a flag, as after a manual reset."""
        self._change(self._storage.close, validation.checked_envs(self.config, envs).tolist())

    def clear(self) -> None:
        """Forget every step. An open episode goes on with its id, its `t` and its frames."""
        self._change(self._storage.clear)

    def update_priorities(self, step_ids: Any, values: Any) -> None:
        """Set each step's priority to `abs(value) + epsilon`. Evicted steps are ignored.

        So are the rows of other buffers in a concatenated batch.
        """
        given = validation.checked_priorities(self.config, step_ids, values)
        self._change(self._prioritize, *refusals.own_rows(self._origin, *given))

    def _prioritize(self, step_ids: Array, values: Array) -> None:
        self._storage.update_priorities(refusals.issued(self._storage, step_ids), values)

    def extend(self, episode: Episode, env: int | None = None, *, close: bool = True) -> None:
        """Append an episode with new ids: to `env`, or else where there is room.

        The env's open episode closes first. With `close=False`, an episode without a final flag
        stays open, and `add` continues it. It then goes to env 0 unless you name another.
        """
        if env is not None or not close:
            env = validation.checked_env(self.config, 0 if env is None else env)
        episode = validation.checked_episode(self.config, episode)
        self._change(merging.extend, self._storage, episode, env, close)

    def update(self, other: "BaseBuffer") -> None:
        """Append the steps of `other`, oldest first. Its env `i` goes to `i % num_envs`.

        If the two differ in size or in envs, episodes that would evict go to envs that have room.
        """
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
            self._change(other._holding_still, merging.update, self._storage, other._storage)

    # Drawing

    def sample(self, n: int, beta: float | None = None) -> Batch:
        """Draw `n` rows independently. `beta` overrides the config's."""
        beta = self._config_beta if beta is None else self._checked_beta(beta)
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
        batch._origin = self._origin
        return batch

    def sample_sequences(
        self, n: int, length: int, burn_in: int = 0, beta: float | None = None
    ) -> Batch:
        """Draw `n` steps, each with `burn_in` neighbours before it and `length - 1` after."""
        if self._goal_functions:
            raise ConfigError("sample_sequences does not combine with hindsight. Turn that off.")
        length, burn_in = checked_count("length", length), checked_count("burn_in", burn_in, 0)
        beta = self._config_beta if beta is None else self._checked_beta(beta)
        if type(n) is not int or not 0 < n * (burn_in + length) <= self._max_rows:
            n = self._checked_draws(n, burn_in + length)
        with self._lock:
            if (batch := self._storage.sample_sequences(n, length, burn_in, beta)) is None:
                raise refusals.nothing_to_draw_error(len(self._storage))
        batch._origin = self._origin
        return batch

    def sample_episodes(self, n: int) -> list[Episode]:
        """Draw `n` of `episodes()` independently and uniformly, whatever their priorities."""
        n, storage = checked_count("n", n), self._storage
        with self._lock:
            if len(storage) == 0:
                raise refusals.nothing_to_draw_error(0)
            # Measuring the episodes takes time, and only so many of them can be too large.
            is_safe = n * (storage.config.env_capacity + memory.EPISODE_OVERHEAD) <= self._max_rows
            drawn = storage.draw_episodes(n) if is_safe else refusals.episodes_that_fit(storage, n)
            episodes = [storage.episode(env, number) for env, number in drawn]
        return [episode for episode in episodes if episode is not None]

    def _checked_beta(self, beta: Any) -> float:
        if isinstance(beta, float) and 0 <= beta < math.inf and self._storage.config.priority:
            return beta
        return validation.checked_beta(self.config, beta)

    def _checked_draws(self, n: Any, rows_each: int = 1) -> int:
        count = checked_count("n", n)
        self._check_rows("n", count * rows_each)
        return count

    def _check_rows(self, name: str, rows: int) -> None:
        memory.check_result(f"{name} asks for {rows:,} rows", rows * memory.row_bytes(self.config))

    # Reading by id

    def get(self, step_ids: Any, n_step: int | None = None) -> Batch:
        """The rows of these steps, never relabelled. `n_step` can shorten their windows."""
        ids, storage = validation.checked_ids("step_ids", step_ids), self._storage
        n_step = validation.checked_window(storage.config, n_step)
        if len(ids) > self._max_rows:
            self._check_rows("step_ids", len(ids))
        with self._lock:
            if (batch := storage.get(ids, n_step, self._config_beta)) is None:
                ids, _ = untagged(ids, self._origin)
                if (batch := storage.get(ids, n_step, self._config_beta)) is None:
                    raise refusals.no_step_error(storage, ids)
        batch._origin = self._origin
        return batch

    def episode(self, id: int) -> Episode:
        """The kept steps of the episode with this `episode_id`."""
        id, storage = checked_count("id", id, minimum=-(2**63)), self._storage
        if id < 0:
            id = int(untagged(np.array(id), self._origin)[0])
        number, env = divmod(max(id, 0) - 1, storage.config.num_envs)
        with self._lock:
            if (episode := storage.episode(env, number)) is None:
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


def _ids(config: BufferConfig, env: int, numbers: range) -> range:
    stride = config.num_envs
    return range(1 + numbers.start * stride + env, 1 + numbers.stop * stride + env, stride)
