"""`Buffer`: the reference's behaviour at the speed of compiled code."""

import math
from typing import Any, ClassVar

import numpy as np

from replayspec.fast import adding, drawing, prioritizing, sequences
from replayspec.fast.columns import BatchColumns, Flat, contiguous
from replayspec.fast.exchange import StoreOwner
from replayspec.fast.gathering import FIRST_LEAF, NO_LIMITS, WEIGHT, Limits, gather
from replayspec.fast.hindsight import gather_relabelled
from replayspec.fast.staging import UNRECOGNISED
from replayspec.fast.store import reserve_slots
from replayspec.runtime import validation
from replayspec.runtime.base import BaseBuffer
from replayspec.runtime.refusals import (
    gap_error,
    never_issued_error,
    no_chance_error,
    no_episode_error,
    no_step_error,
)
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.profile import Profile

_PLAIN = frozenset([np.ndarray, list, float, int, bool])


class Buffer(StoreOwner):
    """The buffer to train with. It has `ReferenceBuffer`'s interface, and needs numba."""

    # A first call compiles, and may share the processor with other workers that do the same.
    profile: ClassVar[Profile] = Profile(features=BaseBuffer.profile.features, call_seconds=120)

    def _allocate(self, config: BufferConfig) -> None:
        super()._allocate(config)
        self._rows = BatchColumns(config)
        self._is_prioritized = config.priority is not None
        self._goal: Any = config.obs["desired_goal"] if config.hindsight else None  # type: ignore[index]
        self._has_plain_rows = config.n_step == 1 and config.lookback == 0
        self._beta = validation.checked_beta(config, None)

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
        steps = self._steps
        values: Flat = ()
        if steps.is_flat and extras is None:
            values = (next_obs, action, reward, terminated, truncated, obs)
        else:
            try:
                rest = reward, terminated, truncated, *steps.flat_frames(obs)
                values = steps.flatten(next_obs, action, extras, *rest)
            except KeyError:
                pass
        with self._lock:
            if values and adding.add.run(self._store, values, envs, envs is None) == adding.ADDED:
                return
        if values and self._add(_arrays(values), None if envs is None else _arrays((envs,))[0]):
            return
        given = validation.Steps(envs, obs, action, reward, next_obs, terminated, truncated, extras)
        clean = validation.checked_steps(self.config, given)
        rest = clean.reward, clean.terminated, clean.truncated, *steps.flat_frames(clean.obs)
        values = contiguous(steps.flatten(clean.next_obs, clean.action, clean.extras, *rest))
        if not self._add(values, None if envs is None else np.ascontiguousarray(clean.envs)):
            raise AssertionError("The kernel did not recognise validated input.")

    def _add(self, values: Flat, envs: Any) -> bool:
        """Add the step, and return whether the kernel recognised its values."""
        with self._lock:
            outcome = adding.add.run(self._store, values, envs, envs is None)
            if outcome == adding.NO_ROOM:
                reserve_slots(self._store, self.config.num_envs)
                outcome = adding.add.run(self._store, values, envs, envs is None)
        if outcome >= 0:
            raise gap_error(outcome)
        return bool(outcome != UNRECOGNISED)

    def clear(self) -> None:
        """Forget every step. An open episode goes on with its id, its `t` and its frames."""
        store = self._store
        with self._lock:
            store.lanes["oldest"] = store.lanes["added"]
            store.tally["kept"] = 0
            store.tree[:] = 0

    def update_priorities(self, step_ids: Any, values: Any) -> None:
        """Set each step's priority to `abs(value) + epsilon`. Evicted steps are ignored."""
        outcome = UNRECOGNISED
        with self._lock:
            if self._is_prioritized:
                outcome = prioritizing.update.run(self._store, step_ids, values)
                if outcome == UNRECOGNISED:
                    outcome = prioritizing.update.run(self._store, *_arrays((step_ids, values)))
                if outcome == prioritizing.UPDATED:
                    return
            ids, numbers = contiguous(validation.checked_priorities(self.config, step_ids, values))
            outcome = prioritizing.update.run(self._store, ids, numbers)
        if outcome != prioritizing.UPDATED:
            raise never_issued_error(ids[outcome])

    # Reading

    def sample(self, n: int, beta: float | None = None) -> Batch:
        """Draw `n` rows independently. `beta` overrides the config's."""
        beta = self._beta if beta is None else self._checked_beta(beta)
        if type(n) is not int or not 0 < n <= self._max_rows:
            n = self._checked_draws(n)
        store, functions = self._store, self._goal_functions
        with self._lock:
            columns = self._rows.allocate(n)
            if functions is None:
                self._draw(columns, beta)
                gather.run(store, columns, NO_LIMITS)
            else:
                before = store.generator.copy()
                try:
                    self._draw(columns, beta)
                    gather_relabelled(store, columns, self._goal, functions)
                except BaseException:
                    store.generator[:] = before
                    raise
        return self._rows.batch(columns)

    def get(self, step_ids: Any, n_step: int | None = None) -> Batch:
        """The rows of these steps, never relabelled. `n_step` can shorten their windows."""
        ids, limits = validation.checked_ids("step_ids", step_ids), NO_LIMITS
        if n_step is not None:
            limits = Limits(np.full(len(ids), self._checked_window(n_step), np.int64))
        with self._lock:
            columns = self._rows.allocate(len(ids))
            columns[0][:] = ids
            if (index := drawing.find_steps.run(self._store, columns)) >= 0:
                raise no_step_error(ids[index])
            if self._is_prioritized:
                drawing.weigh.run(self._store, columns, self._beta)
            gather.run(self._store, columns, limits)
        return self._rows.batch(columns)

    def sample_sequences(
        self, n: int, length: int, burn_in: int = 0, beta: float | None = None
    ) -> Batch:
        """Draw `n` steps, each with `burn_in` neighbours before it and `length - 1` after."""
        length, burn_in = self._checked_sequence(length, burn_in)
        beta = self._beta if beta is None else self._checked_beta(beta)
        store, width = self._store, burn_in + length
        if type(n) is not int or not 0 < n * width <= self._max_rows:
            n = self._checked_draws(n)
            self._check_rows(n * width)
        with self._lock:
            columns, mask = self._rows.allocate(n, width), np.empty((n, width), bool)
            picks = np.empty(n, np.int64), np.empty(n, np.int64), columns[WEIGHT]
            self._draw(picks, beta)
            if self._has_plain_rows:
                grid = mask, columns[FIRST_LEAF:], self._rows.as_steps(columns)
                sequences.copy_runs.run(store, picks, columns, grid, burn_in, width)
            else:
                sequences.spread.run(store, picks, columns, (mask,), burn_in, width)
                gather.run(store, columns, NO_LIMITS)
        batch = self._rows.batch(columns)
        batch.mask = mask
        return batch

    def episode(self, id: int) -> Episode:
        """The kept steps of the episode with this `episode_id`."""
        id = validation.checked_count("id", id, minimum=-(2**63))
        number, env = divmod(max(id, 0) - 1, self.config.num_envs)
        with self._lock:
            episode = self._episode(env, number)
        if episode is None:
            raise no_episode_error(id)
        return episode

    def episodes(self) -> list[Episode]:
        """Every episode that has a kept step: env by env, oldest first."""
        with self._lock:
            return [self.episode(id) for id in self.episode_ids()]

    def sample_episodes(self, n: int) -> list[Episode]:
        """Draw `n` of `episodes()` independently and uniformly, whatever their priorities."""
        with self._lock:
            n = self._checked_draws(n)
            numbers, envs = np.empty(n, np.int64), np.empty(n, np.int64)
            drawing.draw_episodes.run(self._store, (numbers, envs))
            episodes = map(self._episode, envs.tolist(), numbers.tolist())
            return [episode for episode in episodes if episode is not None]

    def _checked_beta(self, beta: Any) -> float:
        if self._is_prioritized and isinstance(beta, float) and 0 <= beta < math.inf:
            return beta
        return validation.checked_beta(self.config, beta)

    def _draw(self, picks: Flat, beta: float) -> None:
        if not self._is_prioritized:
            if drawing.draw_uniform.run(self._store, picks):
                return
        elif drawing.draw_prioritized.run(self._store, picks):
            drawing.weigh.run(self._store, picks, beta)
            return
        self._checked_draws(1)
        raise no_chance_error()


def _arrays(values: Flat) -> Flat:
    """Lists, tensors and strided arrays as plain arrays, or else the values as they are."""
    try:
        return tuple(
            [
                np.asarray(
                    each if type(each) in _PLAIN else validation.as_array("", each), order="C"
                )
                for each in values
            ]
        )
    except Exception:  # Validation will meet the same failure, and explain it.
        return values
