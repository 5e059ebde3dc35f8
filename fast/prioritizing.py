"""The kernel of `update_priorities`."""

from replayspec.fast import sumtree
from replayspec.fast.compiling import Kernel, inlined
from replayspec.fast.memory import load_int64, prefetch
from replayspec.fast.objects import bytes_of, shape_of
from replayspec.fast.staging import (
    FLOAT32,
    FLOAT64,
    INT64,
    UNRECOGNISED,
    code_if_array,
    load_number,
)
from replayspec.fast.store import Store
from replayspec.spec.validation import MAX_PRIORITY

UPDATED = -2
_EVICTED, _UNKNOWN = -1, -2
_PENDING = -1.0


@Kernel
def update(store: Store, step_ids: object, values: object) -> int:
    """Returns `UPDATED`, or else changes nothing: `UNRECOGNISED`, or an unknown id's index."""
    code = code_if_array(store, values)
    if code_if_array(store, step_ids) != INT64 or code not in (FLOAT32, FLOAT64):
        return UNRECOGNISED
    ids, numbers, size = bytes_of(step_ids), bytes_of(values), code & 0xFF
    count = len(ids) // 8
    if len(shape_of(step_ids)) != 1 or len(shape_of(values)) == 0:
        return UNRECOGNISED
    if shape_of(values)[0] != count or len(numbers) != count * size:
        return UNRECOGNISED
    for index in range(count):
        if not abs(load_number(numbers, size * index, code)) <= MAX_PRIORITY:
            return UNRECOGNISED
    settings, tally, tree, nodes = store.settings, store.tally, store.tree, store.nodes
    for index in range(count):
        leaf = _leaf(store, load_int64(ids, 8 * index))
        if leaf == _UNKNOWN:
            return index
        prefetch(tree, leaf)

    # Of duplicates only the last counts. So mark each leaf, then go backwards and set it once.
    for index in range(count):
        leaf = _leaf(store, load_int64(ids, 8 * index))
        if leaf >= 0:
            tree[leaf] = _PENDING
    for index in range(count - 1, -1, -1):
        leaf = _leaf(store, load_int64(ids, 8 * index))
        if leaf >= 0 and tree[leaf] == _PENDING:
            priority = abs(load_number(numbers, size * index, code)) + settings.epsilon
            tally.largest_priority = max(tally.largest_priority, priority)
            tree[leaf] = priority**settings.alpha
    for start in range(0, count, len(nodes)):
        part = min(len(nodes), count - start)
        for index in range(part):
            nodes[index] = max(0, _leaf(store, load_int64(ids, 8 * (start + index))))
        sumtree.refresh(store, part)
    return UPDATED


@inlined
def _leaf(store: Store, step_id: int) -> int:
    if step_id < 1:
        return _UNKNOWN
    number, env = divmod(step_id - 1, store.settings.num_envs)
    if number >= store.lanes[env].added:
        return _UNKNOWN
    return sumtree.leaf_of(store, env, number) if number >= store.lanes[env].oldest else _EVICTED
