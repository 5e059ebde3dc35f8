"""The part of `Buffer` that owns the store, and moves runs of steps in and out of it."""

from collections.abc import Sequence

import numpy as np

from replayspec.fast import reading, writing
from replayspec.fast.columns import StepColumns, contiguous
from replayspec.fast.restoring import TreeLoader
from replayspec.fast.store import NO_SLOT, bytes_needed, new_store, reserve_slots, with_slots
from replayspec.runtime.base import BaseBuffer
from replayspec.runtime.checkpoint.reader import Checkpoint
from replayspec.runtime.exchange import EnvState, SamplerState, Span
from replayspec.runtime.progress import OnProgress
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.tree import Array, Tree, leaves

_NO_MASSES = np.zeros(0)


class StoreOwner(BaseBuffer):
    """`BaseBuffer`'s primitives on a `Store`. That class says what each of them does."""

    def _allocate(self, config: BufferConfig) -> None:
        self._store = new_store(config)
        self._steps = StepColumns(config)
        self._open_slots = self._store.lanes["open_slot"]
        self._kept_count = self._store.tally["kept"]
        self._lookback = config.lookback
        self._tree_loader: TreeLoader | None = None  # Only a checkpoint's spans bring masses.
        # Before a lane needs more slots than this, it evicts episodes and takes theirs.
        self._most_slots = (config.env_capacity + 1) * (config.lookback + 1)
        parts = {"obs": config.obs, "action": config.action, "extras": config.extras}
        self._row_layout = list(leaves(parts)), config.lookback

    def __len__(self) -> int:
        with self._lock:
            return int(self._kept_count)

    def extend(self, episode: Episode, env: int = 0, *, close: bool = True) -> None:
        """Append an episode to one env, with new ids. An open one closes first.

        With `close=False`, an episode without a final flag stays open, and `add` continues it.
        """
        if not self._extend_as_it_is(episode, env, close):
            super().extend(episode, env, close=close)

    def _extend_as_it_is(self, episode: Episode, env: int, close: bool) -> bool:
        """Append an episode that needs no conversion, and return whether this was one."""
        if type(episode) is not Episode or type(env) is not int or type(episode.t_start) is not int:
            return False
        terminated, truncated = episode.terminated, episode.truncated
        if not (type(terminated) is type(truncated) is type(close) is bool):
            return False
        if episode.t_start or episode.extras is None or not 0 <= env < self.config.num_envs:
            return False
        try:
            parts = episode.observations, episode.actions, episode.extras, episode.rewards
            columns = self._steps.flatten(*parts)
        except KeyError:
            return False
        with self._lock:
            write = writing.write_episode.run
            return bool(write(self._store, env, columns, terminated, truncated, close))

    def update(self, other: BaseBuffer) -> None:
        """Append the steps of `other`, oldest first. Its env `i` goes to `i % num_envs`."""
        if other is self or getattr(other, "_row_layout", None) != self._row_layout:
            return super().update(other)
        # Rows of one layout are copied whole, and need no detour through columns.
        assert isinstance(other, StoreOwner)
        source, num_envs = other._store, self.config.num_envs
        first, second = sorted((self, other), key=id)  # As in the base class, against deadlock.
        with first._lock, second._lock:
            needed = int(source.tally["unused"]) + other.config.num_envs * self._lookback
            reserve_slots(self._store, min(needed, num_envs * self._most_slots))
            for env in range(other.config.num_envs):
                writing.copy_lane.run(self._store, env % num_envs, source, env)
            self._close(range(num_envs))
        return None

    def _restore(self, checkpoint: Checkpoint, report: OnProgress) -> None:
        self._store = with_slots(self._store, int(checkpoint.envs["episodes_kept"].sum()))
        self._tree_loader = TreeLoader(self._store) if self.config.priority else None
        super()._restore(checkpoint, report)
        if self._tree_loader:
            self._tree_loader.finish()
            self._tree_loader = None

    @classmethod
    def _bytes_needed(cls, config: BufferConfig) -> int:
        return bytes_needed(config)

    def _kept(self, env: int) -> range:
        lane = self._store.lanes[env]
        return range(lane["oldest"], lane["added"])

    def _read(self, env: int, numbers: range) -> Span:
        count, steps = len(numbers), self._steps
        columns = steps.for_span(count)
        mass = np.empty(count) if self.config.priority else _NO_MASSES
        starts, t_starts = np.empty(count, np.int64), np.empty(count, np.int64)
        outline = starts, t_starts, mass
        episodes = reading.read_span.run(self._store, env, numbers.start, count, columns, outline)
        starts, t_starts = starts[:episodes].copy(), t_starts[:episodes].copy()
        return Span(
            action=steps.nest_action(columns),
            reward=columns[-3],
            next_obs=steps.nest_frames(columns),
            terminated=columns[-2],
            truncated=columns[-1],
            extras=steps.nest_extras(columns),
            starts=starts,
            t_starts=t_starts,
            first_frames=self._first_frames(env, numbers.start, starts, t_starts),
            mass=mass if self.config.priority else None,
        )

    def _first_frames(self, env: int, number: int, starts: Array, t_starts: Array) -> Tree:
        count = len(starts) + int(np.minimum(t_starts, self._lookback).sum())
        frames = self._steps.for_frames(count)
        reading.read_first_frames.run(self._store, env, number, (starts, t_starts), frames)
        return self._steps.nest_frames(frames)

    def _write(self, env: int, span: Span) -> None:
        scalars = span.reward, span.terminated, span.truncated
        columns = contiguous(self._steps.flatten(span.next_obs, span.action, span.extras, *scalars))
        mass = _NO_MASSES if span.mass is None else span.mass
        if self._tree_loader:
            self._tree_loader.put(env, self._kept(env).stop, mass)
        outline = contiguous((span.starts, span.t_starts, mass))
        self._write_columns(env, len(span), columns, span.first_frames, outline)

    def _write_columns(
        self, env: int, count: int, columns: object, first_frames: Tree, outline: object
    ) -> None:
        frames = contiguous(self._steps.flat_frames(first_frames))
        reserve_slots(self._store, min(len(frames[0]), self._most_slots))
        writing.write_span.run(self._store, env, count, columns, frames, outline)

    def _close(self, envs: Sequence[int]) -> None:
        for env in envs:
            self._open_slots[env] = NO_SLOT

    def _env_state(self, env: int) -> EnvState:
        lane = self._store.lanes[env]
        state = EnvState(steps_added=int(lane["added"]), episodes_begun=int(lane["episodes_begun"]))
        if lane["open_slot"] != NO_SLOT:
            _, _, first, stop, t_first, _ = self._store.episodes.item(lane["open_slot"])
            state.open_t = t_first + stop - first
            if not self._kept(env):
                start, t_start = np.zeros(1, np.int64), np.array([state.open_t], np.int64)
                state.open_frames = self._first_frames(env, stop, start, t_start)
        if lane["expects_reset"]:
            state.final_obs = self._steps.nest_frames(self._final_frame(env))
        return state

    def _resume(self, env: int, state: EnvState) -> None:
        lane = self._store.lanes[env]
        lane["oldest"] = lane["added"] = lane["lap"] = state.steps_added
        lane["oldest_episode"] = lane["episodes_begun"] = state.episodes_begun - bool(state.open_t)
        if state.open_t:
            outline = np.zeros(1, np.int64), np.array([state.open_t], np.int64), _NO_MASSES
            self._write_columns(env, 0, (), state.open_frames, outline)
        if state.final_obs is not None and self.config.autoreset:
            lane["expects_reset"] = True
            given = self._steps.flat_frames(state.final_obs)
            for view, leaf in zip(self._final_frame(env), given, strict=True):
                view[...] = leaf

    def _final_frame(self, env: int) -> list[Array]:
        """Views of the leaves of the frame that marks the env's reset-only row."""
        memory = self._store.final_frames.reshape(self.config.num_envs, -1)[env]
        places = zip(self._steps.for_frames(0), self._store.fields["offset"], strict=False)
        return [np.ndarray(like.shape[1:], like.dtype, memory, at) for like, at in places]

    def _sampler_state(self) -> SamplerState:
        return SamplerState(
            generator=tuple(self._store.generator.tolist()),
            largest_priority=float(self._store.tally["largest_priority"]),
        )

    def _resume_sampler(self, state: SamplerState) -> None:
        self._store.generator[:] = np.array(state.generator, np.uint64)
        self._store.tally["largest_priority"] = state.largest_priority

    def _episode(self, env: int, number: int) -> Episode | None:
        """A copy of the kept steps of the env's episode with this number, if it has any."""
        store, steps = self._store, self._steps
        first, length, t_start, terminated, truncated = reading.find_episode.run(store, env, number)
        if length == 0:
            return None
        columns, earlier = steps.for_episode(length), min(t_start, self._lookback)
        earlier_frames = steps.for_frames(earlier) if earlier else None
        reading.read_episode.run(store, env, first, columns, earlier, earlier_frames)
        episode = object.__new__(Episode)  # A frozen class's `__init__` is slow.
        vars(episode).update(
            observations=steps.nest_frames(columns),
            actions=steps.nest_action(columns),
            rewards=columns[-1],
            extras=steps.nest_extras(columns),
            terminated=terminated,
            truncated=truncated,
            id=1 + number * self.config.num_envs + env,
            env=env,
            t_start=t_start,
            earlier_frames=earlier_frames and steps.nest_frames(earlier_frames),
        )
        return episode
