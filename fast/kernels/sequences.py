"""From picked steps to sequences: each pick at `burn_in`, among its episode's kept steps."""

from typing import Annotated, Any, NamedTuple

from replayspec.fast.kernels import lanes
from replayspec.fast.kernels.drawing import Picks
from replayspec.fast.kernels.gathering import FIRST_LEAF, WEIGHT, Columns
from replayspec.fast.kernels.reading import read_frames, read_steps
from replayspec.fast.store import Flags, Store
from replayspec.fast.unsafe.compiling import Kernel, inlined
from replayspec.fast.unsafe.memory import CACHE_LINE, clear, copy, prefetch
from replayspec.fast.unsafe.objects import ANY_SHAPE, bytes_of, item

_PADDING = -1
"""A number that no kept step has."""


class Grid(NamedTuple):
    """Which positions hold a step. Two tuples of a batch's columns follow: its `obs`, and the
    others in the order of `fields`."""

    mask: Annotated[Flags, ANY_SHAPE]


@inlined
def _prefetch_picks(store: Store, picks: Picks) -> None:
    """Fetch each pick's row, and the end of its `obs`."""
    for index in range(len(picks.number)):
        row = lanes.row_of(store, picks.env[index], picks.number[index])
        for line in range(-2, 1):
            prefetch(store.rows, row + line * CACHE_LINE)


@inlined
def _run(store: Store, env: int, picked: int, burn_in: int, width: int) -> tuple[int, int]:
    """The first number and the count of the steps that the pick's sequence shows."""
    episode = lanes.episode_at(store, lanes.row_of(store, env, picked))
    first = max(picked - burn_in, episode.first, store.lanes[env].oldest)
    return first, min(picked - burn_in + width, episode.stop) - first


@Kernel
def spread(
    store: Store, picks: Picks, columns: Columns, grid: Grid, burn_in: int, width: int
) -> None:
    """Make each position a pick, or padding, for `gather`."""
    numbers, envs, mask = columns.step_id, columns.env, grid.mask
    _prefetch_picks(store, picks)
    for index in range(len(picks.number)):
        env, picked = picks.env[index], picks.number[index]
        first, count = _run(store, env, picked, burn_in, width)
        for position in range(width):
            number, cell = picked - burn_in + position, index * width + position
            mask[cell] = is_step = first <= number < first + count
            numbers[cell] = number if is_step else _PADDING
            envs[cell] = env if is_step else 0


@Kernel
def copy_runs(
    store: Store, picks: Picks, columns: Columns, grid: Grid, burn_in: int, width: int
) -> None:
    """`spread` and `gather` in one. Without stacks and n-step, a sequence is a run of rows."""
    settings, fields, total = store.settings, store.fields, len(picks.number)
    obs, steps = item(grid, 1), item(grid, 2)
    step_ids, envs, episode_ids, ts = columns.step_id, columns.env, columns.episode_id, columns.t
    rewards, discounts, terminated = columns.reward, columns.discount, columns.terminated
    mask, num_envs, gamma = grid.mask, settings.num_envs, store.powers[1]
    _prefetch_picks(store, picks)
    for index in range(total):
        env, picked = picks.env[index], picks.number[index]
        episode = lanes.episode_at(store, lanes.row_of(store, env, picked))
        first, count = _run(store, env, picked, burn_in, width)
        if count < width:
            _clear_line(bytes_of(item(grid, 0)), index, total)
            for column in range(FIRST_LEAF + settings.frame_fields + len(fields) - 3):
                if column != WEIGHT:
                    _clear_line(bytes_of(item(columns, column)), index, total)
        start = index * width + first - (picked - burn_in)
        later = min(index + 1, total - 1)
        hop = lanes.row_of(store, picks.env[later], picks.number[later])
        hop -= lanes.row_of(store, env, picked)
        read_steps(store, env, first, count, steps, len(fields), start, start, hop)
        read_frames(store, env, episode, first, 1, obs, start)
        for leaf in range(settings.frame_fields):  # Each further obs is the next_obs before it.
            nbytes, next_obs = fields[leaf].nbytes, bytes_of(item(steps, leaf))
            at = start * nbytes
            copy(bytes_of(item(obs, leaf)), at + nbytes, next_obs, at, (count - 1) * nbytes)
        episode_id, t = 1 + episode.number * num_envs + env, episode.t_first + first - episode.first
        for step in range(count):
            step_ids[start + step], ts[start + step] = 1 + (first + step) * num_envs + env, t + step
        for cell in range(start, start + count):
            envs[cell], episode_ids[cell], mask[cell] = env, episode_id, True
        for cell in range(start, start + count):
            rewards[cell] += 0  # A sum, as in any row, which makes -0.0 a plain zero.
            discounts[cell] = 0.0 if terminated[cell] else gamma


@inlined
def _clear_line(column: Any, index: int, lines: int) -> None:
    size = len(column) // lines
    clear(column, index * size, size)
