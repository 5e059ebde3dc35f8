"""The rows of several buffers in one batch, as when offline and online data are mixed."""

import copy
import pickle

import numpy as np
import pytest

from replayspec import Batch
from replayspec.spec.errors import UnknownIdError
from tests.runtime.support import config, plain, refused, walk


@pytest.fixture
def pair(cls):
    offline = walk(cls(config(priority={"alpha": 1, "beta": 1, "epsilon": 0})), 0, 4)
    return offline, copy.deepcopy(offline)


def priorities(buffer):
    return np.round(1 / buffer.get([1, 2, 3, 4]).weight).tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows,
        lambda rows: rows.map(np.copy)[:],
        lambda rows: Batch.concatenate(rows.split(1)),
        lambda rows: pickle.loads(pickle.dumps(rows, protocol=0)),
    ],
    ids=["as drawn", "mapped and sliced", "split and joined", "pickled"],
)
def test_each_buffer_takes_the_priorities_of_its_own_rows(pair, change):
    offline, online = pair
    rows = change(Batch.concatenate([change(offline.get([1, 2])), change(online.get([2, 3]))]))
    for buffer in pair:
        buffer.update_priorities(rows.step_id[::-1].tolist(), [5, 4, 3, 2])
    assert (priorities(offline), priorities(online)) == ([2, 3, 1, 1], [1, 4, 5, 1])


def test_a_buffer_reads_its_own_rows_and_refuses_the_others(pair):
    offline, online = pair
    parts = offline.sample(2), online.sample(2)
    rows = Batch.concatenate(parts)
    assert plain(online.get(rows.step_id[2:])) == plain(parts[1])
    assert online.episode(rows.episode_id[2]).id == 1
    with refused(online, UnknownIdError, "a row of another buffer"):
        online.get(rows.step_id)
    with refused(online, UnknownIdError, "no kept step"):
        online.episode(rows.episode_id[0])
    with refused(online, UnknownIdError, "only rows that other buffers returned"):
        online.update_priorities(rows.step_id[:2], 9)


def test_ids_stay_plain_within_one_buffer_and_padding_stays_zero(pair):
    assert Batch.concatenate([pair[0].get([1]), pair[0].get([3])]).step_id.tolist() == [1, 3]
    rows = Batch.concatenate([buffer.sample_sequences(3, 6) for buffer in pair])
    assert np.array_equal(rows.step_id != 0, rows.mask)
