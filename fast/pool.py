"""Growing a store's pool of slots, which hold the episodes' records and first frames."""

import numpy as np

from replayspec.fast.store import EPISODE, Store
from replayspec.runtime.memory import machine_bytes
from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import ConfigError
from replayspec.spec.tree import leaves

_MOST_SLOTS = 2**31


def slot_bytes(config: BufferConfig) -> int:
    """The size of one slot."""
    return EPISODE.itemsize + sum(field.nbytes for _, field in leaves(config.obs))


def with_slots(store: Store, count: int) -> Store:
    """A store that has no slot yet, with `count` free ones. New arrays fill faster than grown."""
    count = min(count, _MOST_SLOTS - 1)
    _check_pool(store, 1 + count)
    store.tally["free_slots"] = count
    first_frames = np.zeros((1 + count) * int(store.settings["frame_bytes"]), np.uint8)
    return store._replace(episodes=np.zeros(1 + count, EPISODE), first_frames=first_frames)


def reserve_slots(store: Store, count: int) -> None:
    """Grow the pool until `count` slots are free. It doubles, but by at most 3% of the rows."""
    missing, size = count - int(store.tally["free_slots"]), len(store.episodes)
    if missing > 0:
        more = max(missing, min(size, len(store.slots) // 32))
        _check_pool(store, size + more)
        # In place, which the system can do without a copy. No view of the pool outlives a kernel.
        frame_bytes = int(store.settings["frame_bytes"])
        store.first_frames.resize((size + more) * frame_bytes, refcheck=False)
        store.episodes.resize(size + more, refcheck=False)
        store.tally["free_slots"] += more


def _check_pool(store: Store, slots: int) -> None:
    """Refuse a pool that leaves no room for the rows, which the system backs only as they fill."""
    if slots > _MOST_SLOTS:
        raise ConfigError("A Buffer holds at most 2**31 episodes. Lower the capacity.")
    pool = slots * (EPISODE.itemsize + int(store.settings["frame_bytes"]))
    needed = pool + store.rows.nbytes + store.slots.nbytes + store.tree.nbytes
    if needed > machine_bytes():
        raise ConfigError(
            f"capacity: episodes are so short that, with the first frames of {slots:,} of them, "
            f"the full buffer needs {needed:,} bytes, but this machine has {machine_bytes():,}. "
            "Lower the capacity, or declare smaller shapes or dtypes."
        )
