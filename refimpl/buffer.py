"""`ReferenceBuffer`: the spec as a program."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from replayspec.refimpl.buffers.hindsight import relabel
from replayspec.refimpl.buffers.priorities import Priorities
from replayspec.refimpl.buffers.rows import batch_of, span_from, window_from
from replayspec.refimpl.buffers.storage import Lane, Step, StoredEpisode, stack_times
from replayspec.refimpl.padding.padding import spread
from replayspec.runtime import validation
from replayspec.runtime.base import BaseBuffer
from replayspec.runtime.exchange import EnvState, SamplerState, Span
from replayspec.runtime.memory import step_bytes
from replayspec.runtime.refusals import (
    gap_error,
    never_issued_error,
    no_episode_error,
    no_step_error,
)
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.tree import Array, Tree, leaves, map_tree, same_bytes


class ReferenceBuffer(BaseBuffer):
    """The plain buffer. To train, use `Buffer`, which has the same interface."""

    def _allocate(self, config: BufferConfig) -> None:
        self._generator = np.random.Generator(np.random.SFC64(config.seed))
        self._lanes = [Lane(config, env) for env in range(config.num_envs)]
        self._steps: dict[int, Step] = {}
        self._episodes: dict[int, StoredEpisode] = {}
        size = config.env_capacity * config.num_envs
        self._priorities = Priorities(config.priority, size) if config.priority else None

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
        columns = validation.checked_steps(self.config, given)
        rows = [
            validation.Steps(*(_copy(column, index) for column in columns))
            for index in range(len(columns.envs))
        ]
        with self._lock:
            real = [row for row in rows if envs is not None or not self._is_reset_only(row)]
            for row in real:
                if self.config.on_gap == "refuse" and self._is_gap(row):
                    raise gap_error(int(row.envs))
            for row in rows:
                self._lanes[row.envs].final_obs = None
            for row in real:
                self._add_row(row)

    def _is_reset_only(self, row: validation.Steps) -> bool:
        final_obs = self._lanes[row.envs].final_obs
        return final_obs is not None and same_bytes(row.obs, final_obs) and not row.terminated

    def _is_gap(self, row: validation.Steps) -> bool:
        episode = self._lanes[row.envs].open_episode
        return episode is not None and not same_bytes(row.obs, episode.frames[episode.stop])

    def _add_row(self, row: validation.Steps) -> None:
        lane = self._lanes[row.envs]
        episode = lane.open_episode
        if episode is None or self._is_gap(row):
            episode = lane.begin_episode({0: row.obs})
        flags = bool(row.terminated), bool(row.truncated)
        self._store(episode, row.action, float(row.reward), row.next_obs, flags, row.extras)
        if any(flags) and self.config.autoreset == "next_step":
            lane.final_obs = row.next_obs

    def _store(
        self,
        episode: StoredEpisode,
        action: Tree,
        reward: float,
        next_obs: Tree,
        flags: tuple[bool, bool],
        extras: dict[str, Tree],
    ) -> Step:
        lane = self._lanes[episode.env]
        if len(lane.steps) == self.config.env_capacity:
            self._evict(lane)
        step_id = lane.id_of(lane.steps_added)
        step = Step(step_id, episode, episode.stop, action, reward, *flags, extras)
        lane.append(step, next_obs)
        self._steps[step.id] = step
        self._episodes[episode.id] = episode
        if self._priorities:
            self._priorities.set(step.id, self._priorities.largest)
        return step

    def _evict(self, lane: Lane) -> None:
        step = lane.evict()
        del self._steps[step.id]
        if not step.episode.steps:
            del self._episodes[step.episode.id]
        if self._priorities:
            self._priorities.remove(step.id)

    def _close(self, envs: Sequence[int]) -> None:
        for env in envs:
            self._lanes[env].open_episode = None

    def clear(self) -> None:
        """Forget every step. An open episode goes on with its id, its `t` and its frames."""
        with self._lock:
            for lane in self._lanes:
                while lane.steps:
                    self._evict(lane)

    def update_priorities(self, step_ids: Any, values: Any) -> None:
        """Set each step's priority to `abs(value) + epsilon`. Evicted steps are ignored."""
        ids, numbers = validation.checked_priorities(self.config, step_ids, values)
        with self._lock:
            for step_id in ids.tolist():
                lane = self._lanes[(step_id - 1) % self.config.num_envs]
                if not 0 < step_id < lane.id_of(lane.steps_added):
                    raise never_issued_error(step_id)
            if self._priorities:
                self._priorities.update(ids.tolist(), numbers.tolist())

    # Reading

    def __len__(self) -> int:
        with self._lock:
            return len(self._steps)

    def sample(self, n: int, beta: float | None = None) -> Batch:
        """Draw `n` rows independently. `beta` overrides the config's."""
        beta = validation.checked_beta(self.config, beta)
        with self._lock:
            before = self._generator.bit_generator.state
            steps = self._draw(self._checked_draws(n))
            windows = [window_from(step, self.config.n_step) for step in steps]
            if self.config.hindsight and self._goal_functions:
                try:
                    relabel(self.config.hindsight, self._goal_functions, windows, self._generator)
                except BaseException:
                    self._generator.bit_generator.state = before
                    raise
            return batch_of(self.config, windows, self._weights(steps, beta))

    def get(self, step_ids: Any, n_step: int | None = None) -> Batch:
        """The rows of these steps, never relabelled. `n_step` can shorten their windows."""
        ids = validation.checked_ids("step_ids", step_ids).tolist()
        n_step = self._checked_window(n_step)
        with self._lock:
            for step_id in ids:
                if step_id not in self._steps:
                    raise no_step_error(step_id)
            return self._rows([self._steps[step_id] for step_id in ids], n_step)

    def sample_sequences(
        self, n: int, length: int, burn_in: int = 0, beta: float | None = None
    ) -> Batch:
        """Draw `n` steps, each with `burn_in` neighbours before it and `length - 1` after."""
        length, burn_in = self._checked_sequence(length, burn_in)
        beta = validation.checked_beta(self.config, beta)
        with self._lock:
            n = self._checked_draws(n)
            self._check_rows(n * (burn_in + length))
            drawn = self._draw(n)
            offsets = range(-burn_in, length)
            grid = [[step.episode.steps.get(step.t + k) for k in offsets] for step in drawn]
            rows = self._rows([step for line in grid for step in line if step], self.config.n_step)
            weight = self._weights(drawn, beta).astype(np.float32)
        mask = np.array([[step is not None for step in line] for line in grid])
        return Batch(**{**spread(rows.to_dict(), mask), "weight": weight, "mask": mask})

    def episode(self, id: int) -> Episode:
        """The kept steps of the episode with this `episode_id`."""
        id = validation.checked_count("id", id, minimum=-(2**63))
        with self._lock:
            if id not in self._episodes:
                raise no_episode_error(id)
            return self._episodes[id].export(self.config.lookback)

    def episodes(self) -> list[Episode]:
        """Every episode that has a kept step: env by env, oldest first."""
        with self._lock:
            kept = sorted(self._episodes.values(), key=lambda episode: (episode.env, episode.id))
            return [episode.export(self.config.lookback) for episode in kept]

    def sample_episodes(self, n: int) -> list[Episode]:
        """Draw `n` of `episodes()` independently and uniformly, whatever their priorities."""
        with self._lock:
            count = self._checked_draws(n)
            oldest = [lane.steps[0].episode.id if lane.steps else 0 for lane in self._lanes]
            counts = [
                (lane.steps[-1].episode.id - first) // len(self._lanes) + 1 if lane.steps else 0
                for lane, first in zip(self._lanes, oldest, strict=True)
            ]
            return [self.episode(id) for id in self._draw_ids(count, oldest, counts)]

    def _draw(self, n: int) -> list[Step]:
        if self._priorities:
            ids = self._priorities.draw(n, self._generator)
        else:
            oldest = [lane.steps[0].id if lane.steps else 0 for lane in self._lanes]
            ids = self._draw_ids(n, oldest, [len(lane.steps) for lane in self._lanes])
        return [self._steps[step_id] for step_id in ids]

    def _draw_ids(self, n: int, oldest: list[int], counts: list[int]) -> list[int]:
        """Uniform draws from each env's `count` ids, which run on from its `oldest`."""
        ends = np.cumsum(counts)
        # Not `integers`, which keeps spare bits outside the four words that a checkpoint holds.
        places = (self._generator.random(n) * ends[-1]).astype(np.int64)
        envs = np.searchsorted(ends, places, side="right")
        numbers = places - (ends - counts)[envs]
        ids: list[int] = (np.array(oldest)[envs] + numbers * self.config.num_envs).tolist()
        return ids

    def _rows(self, steps: list[Step], n_step: int) -> Batch:
        windows = [window_from(step, n_step) for step in steps]
        beta = validation.checked_beta(self.config, None)
        return batch_of(self.config, windows, self._weights(steps, beta))

    def _weights(self, steps: list[Step], beta: float) -> Array:
        if self._priorities is None:
            return np.ones(len(steps))
        return self._priorities.weights([step.id for step in steps], beta)

    # Exchanging: BaseBuffer says what each of these does.

    @classmethod
    def _bytes_needed(cls, config: BufferConfig) -> int:
        arrays = len(list(leaves({"o": config.obs, "a": config.action, "e": config.extras})))
        objects = 600 + 150 * arrays + (600 if config.priority else 0)
        return config.capacity * (step_bytes(config) + objects) + 1000 * config.num_envs

    def _kept(self, env: int) -> range:
        lane = self._lanes[env]
        return range(lane.steps_added - len(lane.steps), lane.steps_added)

    def _read(self, env: int, numbers: range) -> Span:
        steps = [self._steps[self._lanes[env].id_of(number)] for number in numbers]
        span = span_from(self.config, steps)
        if self._priorities:
            span.mass = np.array([self._priorities.masses[step.id] for step in steps])
        return span

    def _write(self, env: int, span: Span) -> None:
        lane = self._lanes[env]
        t_starts = dict(zip(span.starts.tolist(), span.t_starts.tolist(), strict=True))
        first_frames = (_copy(span.first_frames, index) for index in count())
        for index in range(len(span)):
            if index in t_starts:
                times = stack_times(self.config, t_starts[index])
                lane.begin_episode({t: next(first_frames) for t in times})
            assert lane.open_episode is not None
            step = self._store(
                lane.open_episode,
                _copy(span.action, index),
                float(span.reward[index]),
                _copy(span.next_obs, index),
                (bool(span.terminated[index]), bool(span.truncated[index])),
                _copy(span.extras, index),
            )
            if self._priorities and span.mass is not None:
                self._priorities.set_mass(step.id, float(span.mass[index]))

    def _env_state(self, env: int) -> EnvState:
        return self._lanes[env].state()

    def _resume(self, env: int, state: EnvState) -> None:
        self._lanes[env].resume(state)

    def _sampler_state(self) -> SamplerState:
        return SamplerState(
            generator=tuple(self._generator.bit_generator.state["state"]["state"].tolist()),
            largest_priority=self._priorities.largest if self._priorities else 1.0,
        )

    def _resume_sampler(self, state: SamplerState) -> None:
        bits = self._generator.bit_generator
        bits.state = {**bits.state, "state": {"state": np.array(state.generator, np.uint64)}}
        if self._priorities:
            self._priorities.largest = state.largest_priority


def _copy(tree: Tree, index: int) -> Tree:
    return map_tree(lambda leaf: leaf[index].copy(), tree)
