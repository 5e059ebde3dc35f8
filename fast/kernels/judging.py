"""Describing a staged row to `verdicts.judge`, which is compiled as it stands."""

from typing import Any

from replayspec.fast.kernels import lanes
from replayspec.fast.kernels.staging import code_if_array
from replayspec.fast.store import NO_SLOT, REWARD_AT, TERMINATED_AT, TRUNCATED_AT, ZERO_ROW, Store
from replayspec.fast.unsafe.compiling import compiled, inlined
from replayspec.fast.unsafe.memory import load_float32, same
from replayspec.fast.unsafe.objects import bytes_of
from replayspec.runtime.ends.verdicts import KEEP, Row, Watch, is_due, is_routine, judge, judge_echo

CONTINUES, ROUTINE = -1, -2
"""The fates of a row that continues its episode, with a new watch or not. `KEEP` begins one."""

for _function in (is_routine, judge, judge_echo, is_due):
    inlined(_function)


@inlined
def fate_of(
    store: Store, env: int, index: int, all_envs: bool, sliding: object, doubts: bool
) -> Any:
    """The verdict on the env's staged row, which is also noted in its turn, with its next watch."""
    lane, incoming, size = store.lanes[env], store.scratch.incoming, store.settings.frame_bytes
    rows, spare = store.rows, store.scratch.nodes[index]  # The row that was staged.
    follows_end = all_envs and lane.has_final != 0
    is_echo = follows_end and same(incoming, index * size, store.final_frames, env * size, size)
    is_open = continues = lane.open_slot != NO_SLOT
    if is_open:
        newest = lanes.frame_before(store, env, store.episodes[lane.open_slot], lane.added)
        frames, at = lanes.frame_memory(store, newest)
        continues = same(incoming, index * size, frames, at, size)
    terminated, truncated = rows[spare + TERMINATED_AT] != 0, rows[spare + TRUNCATED_AT] != 0
    is_near_end, next_obs = is_echo or terminated or truncated, spare + store.settings.frame_at
    row = Row(
        env,
        follows_end,
        is_echo,
        is_echo and _slides(store, index, sliding),
        is_near_end and same(incoming, index * size, rows, next_obs, size),
        continues,
        is_open and not continues,
        load_float32(rows, spare + REWARD_AT) != 0,
        terminated,
        truncated,
    )
    turn = store.scratch.turns[env]
    if is_routine(watch_of(lane), row):
        turn.fate = ROUTINE
        return ROUTINE
    verdict, watch = judge(store.settings, watch_of(lane), row, doubts)
    turn.fate = CONTINUES if continues and verdict == KEEP else verdict
    set_watch(turn, watch)
    return turn.fate


@compiled
def _slides(store: Store, index: int, sliding: object) -> Any:
    """As the caller found, or else `stacks.sliding` of the staged row."""
    settings, rows, incoming = store.settings, store.rows, store.scratch.incoming
    if code_if_array(store, sliding):
        return bytes_of(sliding)[index] != 0
    is_padded = True
    for leaf in range(settings.frame_fields if settings.env_stack else 0):
        field = store.fields[leaf]
        frame = field.nbytes // settings.env_stack
        before = index * settings.frame_bytes + field.offset
        after = store.scratch.nodes[index] + settings.frame_at + field.offset
        older = field.nbytes - frame
        if not same(incoming, before + frame, rows, after, older):
            return False
        padding = ZERO_ROW if settings.env_pads_zeros else after + frame
        is_padded &= same(rows, after, rows, padding, older)
    return not is_padded


@inlined
def watch_of(record: Any) -> Watch:
    """The watch in a lane or a turn."""
    return Watch(record.ending, record.echoes, record.restarts, record.is_sparse, record.gaps)


@inlined
def set_watch(record: Any, watch: Watch) -> None:
    """Put a watch into a lane or a turn."""
    record.ending, record.echoes, record.restarts, record.is_sparse, record.gaps = watch
