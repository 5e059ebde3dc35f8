"""From picked steps to the columns of a batch: stacks, n-step windows and padding."""

from typing import NamedTuple

import numpy as np

from replayspec.fast import lanes
from replayspec.fast.compiling import Kernel, inlined
from replayspec.fast.memory import CACHE_LINE, copy, load_float32, prefetch
from replayspec.fast.objects import bytes_of, item
from replayspec.fast.store import (
    CHUNK,
    REWARD_AT,
    TERMINATED_AT,
    TRUNCATED_AT,
    ZERO_ROW,
    Flags,
    Integers,
    Singles,
    Store,
)

_AHEAD = 32
"""Rows are prefetched this far ahead."""
_SMALL_ROW = 8 * CACHE_LINE


class Columns(NamedTuple):
    """How a batch's columns start. The leaves of `obs`, `next_obs`, `action`, `extras` follow."""

    step_id: Integers
    env: Integers
    weight: Singles
    episode_id: Integers
    t: Integers
    reward: Singles
    discount: Singles
    terminated: Flags
    truncated: Flags


FIRST_LEAF = len(Columns._fields)


class Limits(NamedTuple):
    """The most steps that each row's window may span. If empty, `n_step` holds for all."""

    steps: Integers


NO_LIMITS = Limits(np.zeros(0, np.int64))


@Kernel
def gather(store: Store, columns: Columns, limits: Limits) -> int:
    """Fill the columns, which start as `Picks`. Returns how many rows show no kept step."""
    count, padded = len(columns.step_id), 0
    for index in range(min(_AHEAD, count)):
        _prefetch(store, columns.env[index], columns.step_id[index])
    for start in range(0, count, CHUNK):
        stop = min(start + CHUNK, count)
        padded += _plan(store, columns, limits, start, stop)
        _copy(store, columns, start, stop)
    return padded


@inlined
def _prefetch(store: Store, env: int, number: int) -> None:
    settings, rows = store.settings, store.rows
    row, row_bytes = lanes.row_of(store, env, number), settings.row_bytes
    steps = min(settings.n_step, 8)
    if row_bytes <= _SMALL_ROW:
        start = row - settings.frame_bytes - min(settings.lookback, 8) * row_bytes
        stop = row + steps * row_bytes
        for offset in range(start, stop, CACHE_LINE):
            prefetch(rows, offset)
        prefetch(rows, stop - 1)
    else:
        for step in range(steps):
            prefetch(rows, row + step * row_bytes)


@inlined
def _plan(store: Store, columns: Columns, limits: Limits, start: int, stop: int) -> int:
    """Fill in the scalars, and note in `sources` where each row's frames and action are."""
    settings, rows, sources, powers = store.settings, store.rows, store.sources, store.powers
    step_ids, envs, episode_ids, ts = columns.step_id, columns.env, columns.episode_id, columns.t
    rewards, discounts, most_steps = columns.reward, columns.discount, limits.steps
    terminated, truncated = columns.terminated, columns.truncated
    num_envs, depth, padded = settings.num_envs, settings.lookback + 1, 0
    for index in range(start, stop):
        if index + _AHEAD < len(step_ids):
            _prefetch(store, envs[index + _AHEAD], step_ids[index + _AHEAD])
        env, number = envs[index], step_ids[index]
        noted = (index - start) * (2 * depth + 1)
        if not store.lanes[env].oldest <= number < store.lanes[env].added:
            padded += 1
            step_ids[index] = episode_ids[index] = ts[index] = 0
            rewards[index] = discounts[index] = 0
            terminated[index] = truncated[index] = False
            for frame in range(2 * depth):
                sources[noted + frame] = ZERO_ROW + settings.frame_at
            sources[noted + 2 * depth] = ZERO_ROW
            continue
        last = row = lanes.row_of(store, env, number)
        episode = lanes.episode_at(store, row)
        steps = min(settings.n_step, episode.stop - number)
        if len(most_steps):
            steps = min(steps, most_steps[index])
        reward = 0.0 + load_float32(rows, row + REWARD_AT)
        for step in range(1, steps):
            last = lanes.row_of(store, env, number + step)
            reward += powers[step] * load_float32(rows, last + REWARD_AT)
        step_ids[index] = 1 + number * num_envs + env
        episode_ids[index] = 1 + episode.number * num_envs + env
        ts[index] = episode.t_first + number - episode.first
        terminated[index] = is_terminal = rows[last + TERMINATED_AT] != 0
        truncated[index] = rows[last + TRUNCATED_AT] != 0
        rewards[index], discounts[index] = reward, 0.0 if is_terminal else powers[steps]
        for frame in range(depth):
            shown = number + frame - depth + 1
            sources[noted + frame] = lanes.frame_before(store, env, episode, shown)
            sources[noted + depth + frame] = lanes.frame_before(store, env, episode, shown + steps)
        sources[noted + 2 * depth] = row
    return padded


@inlined
def _copy(store: Store, columns: Columns, start: int, stop: int) -> None:
    fields, rows, sources = store.fields, store.rows, store.sources
    frame_fields, depth = store.settings.frame_fields, store.settings.lookback + 1
    for leaf in range(frame_fields):
        obs = bytes_of(item(columns, FIRST_LEAF + leaf))
        next_obs = bytes_of(item(columns, FIRST_LEAF + frame_fields + leaf))
        offset, nbytes, shown = fields[leaf].offset, fields[leaf].nbytes, fields[leaf].depth
        to = start * shown * nbytes
        for index in range(stop - start):
            noted = index * (2 * depth + 1)
            for frame in range(noted + depth - shown, noted + depth):
                frames, at = lanes.frame_memory(store, sources[frame])
                copy(obs, to, frames, at + offset, nbytes)
                frames, at = lanes.frame_memory(store, sources[frame + depth])
                copy(next_obs, to, frames, at + offset, nbytes)
                to += nbytes
    for leaf in range(frame_fields, len(fields) - 3):
        column = bytes_of(item(columns, FIRST_LEAF + frame_fields + leaf))
        offset, nbytes = fields[leaf].offset, fields[leaf].nbytes
        for index in range(stop - start):
            row = sources[index * (2 * depth + 1) + 2 * depth]
            copy(column, (start + index) * nbytes, rows, row + offset, nbytes)
