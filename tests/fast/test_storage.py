"""Frames are stored once, whatever the episodes' lengths."""

import tracemalloc

import numpy as np
import pytest

from replayspec import Buffer, ReferenceBuffer
from replayspec.fast import pool
from replayspec.spec.errors import ConfigError
from tests.runtime.support import config, plain, walk

FRAME = {"shape": [84, 84], "dtype": "uint8"}


@pytest.mark.parametrize("length", [1, 7, 100])
def test_a_frame_a_step_and_one_an_episode(length):
    layout = config(capacity=2100, num_envs=3, obs=FRAME, stack={"size": 4}, priority={})
    frames, zeros = np.zeros((3, 84, 84), np.uint8), np.zeros(3, int)
    walk(Buffer(layout), 0, 1)  # Loading a kernel allocates too.
    tracemalloc.start()
    try:
        buffer = Buffer(layout)
        for t in range(2100):
            buffer.add(frames, zeros, zeros, frames, zeros + ((t + 1) % length == 0), zeros)
        used, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert used <= 1.05 * 2100 * (1 + 1 / length) * 84 * 84


def test_slots_are_used_again():
    source = walk(Buffer(config(capacity=4, stack={"size": 3})), 0, 9)
    buffer = Buffer(config(capacity=20, stack={"size": 3}))
    for _ in range(300):
        buffer.update(source)
        walk(buffer, 0, 1, terminated=True)
    assert len(buffer._storage.store.episodes) < 40


@pytest.mark.parametrize("size", [1, 2, 3, 5, 9, 17, 33, 64, 65, 129, 255, 256, 1023, 1024, 1100])
def test_every_way_of_copying(size):
    field = {"shape": [size], "dtype": "uint8"}
    layout = config(capacity=90, obs={"a": field, "b": field}, action=field, stack={"size": 2})
    reads = []
    for cls in (Buffer, ReferenceBuffer):
        buffer = walk(walk(cls(layout), 0, 60, terminated=True), 7, 47)
        buffer.extend(buffer.episodes()[-1])
        reads.append(plain([buffer.get(np.arange(51, 141)), buffer.episodes()]))
    assert reads[0] == reads[1]


def test_a_large_batch_is_recycled_only_when_nothing_refers_to_it():
    buffer = walk(Buffer(config(obs=FRAME)), 0, 12)
    holders = [lambda obs: obs, lambda obs: obs[3:][1], memoryview, np.from_dlpack]
    held = [hold(buffer.sample(100).obs) for hold in holders]
    before = [np.array(each) for each in held]
    addresses = {buffer.sample(100).obs.ctypes.data for _ in range(20)}
    assert len(addresses) <= 2
    assert all(np.array_equal(*pair) for pair in zip(held, before, strict=True))


def held_bytes(buffer):
    return sum(part.nbytes for part in buffer._storage.store if isinstance(part, np.ndarray))


def test_shuffled_transitions_take_the_memory_that_was_counted():
    layout = config(capacity=500, obs=FRAME, on_gap="close")
    buffer = Buffer(layout)
    for obs in range(0, 2000, 2):
        walk(buffer, obs, obs + 1)
    assert held_bytes(buffer) == pytest.approx(Buffer._bytes_needed(layout), rel=0.03)


def test_short_episodes_are_refused_before_they_exhaust_the_memory(monkeypatch):
    layout = config(capacity=500, obs=FRAME)
    limit = 1.2 * Buffer._bytes_needed(layout)
    monkeypatch.setattr(pool, "machine_bytes", lambda: limit)
    buffer = Buffer(layout)
    with pytest.raises(ConfigError, match="episodes are so short"):
        [walk(buffer, obs, obs + 1, terminated=True) for obs in range(0, 1000, 2)]
    assert held_bytes(buffer) <= limit
    assert 80 < len(buffer) < 110


@pytest.mark.parametrize("is_cleared", [False, True])
def test_update_takes_memory_only_for_the_episodes_that_it_keeps(is_cleared):
    layout = config(capacity=400, obs=FRAME, stack={"size": 4})
    source, target = Buffer(layout), Buffer(layout.replace(capacity=100))
    for obs in range(0, 800, 2):
        walk(source, obs, obs + 1, terminated=True)
    if is_cleared:
        source.clear()
    before = held_bytes(target)
    target.update(source)
    assert held_bytes(target) - before <= 1.1 * len(target) * 84 * 84
