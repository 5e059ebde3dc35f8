import tracemalloc

import numpy as np
import pytest

from replayspec.conformance.audit.record.fingerprints import BLANK, Leaf
from replayspec.conformance.audit.record.tape import START, Tape

LEAF = Leaf("", (2,), is_bytes=False)


def fill(tape, lanes, times):
    """Each frame is its time and its lane, and every tenth starts an episode."""
    for time in times:
        frames = np.column_stack([np.full(len(lanes), time), lanes]).astype(np.float32)
        marks = np.full(len(lanes), START * (time % 10 == 0), np.uint8)
        tape.add((lanes, [frames], np.zeros((len(lanes), 1)), np.zeros(len(lanes)), marks))
    tape.flush()


def test_a_ring_that_has_wrapped_finds_and_links_just_what_it_keeps():
    tape = Tape({LEAF: True}, 1, memory=0)
    lanes = tape.new_lanes(3)
    for first in range(0, 1000, 125):
        fill(tape, lanes, range(first, first + 125))
        tape.index(LEAF)
    frames = np.float32([[time, lane] for time in range(1000) for lane in range(3)])
    rows, nodes = tape.index(LEAF).find(LEAF.keys(frames), 5)
    assert rows.tolist() == list(range(3000 - tape.capacity, 3000))
    times = frames[rows, 0]
    assert (tape.t[nodes] == times % 10).all()
    after, before = tape.ahead(nodes, 1)[:, 1], tape.behind(nodes, 1)[:, 1]
    assert ((after == 0) == (times % 10 == 9)).all()
    assert (tape.shown[after] == frames[rows] + [1, 0])[after > 0].all()
    assert not before[:3].any()


def test_memory_stays_within_the_limit():
    tracemalloc.start()
    tape = Tape({LEAF: True}, 1, memory=1 << 20)
    lanes = tape.new_lanes(512)
    for first in range(0, 400, 50):
        fill(tape, lanes, range(first, first + 50))
        tape.index(LEAF)
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert tape.written > 10 * tape.capacity
    assert used < 1.05 * (1 << 20)


def test_a_cast_keeps_a_key_and_any_change_alters_it():
    frames = np.float64([[0.1, -0.0], [0.1, 0.0], [0.0, 0.1], [0, 0]])
    first, second, third, blank = LEAF.keys(frames)
    assert first == second == LEAF.keys(frames.astype(np.float32))[0] != third
    assert blank == BLANK


@pytest.mark.parametrize("shape", [(20, 20), (17, 17)])
def test_every_pixel_counts(shape):
    images = np.eye(np.prod(shape), dtype=np.uint8).reshape(-1, *shape) * 128
    assert len(set(Leaf("", shape, is_bytes=True).keys(images))) == len(images)
