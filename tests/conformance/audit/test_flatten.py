from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

from replayspec.conformance.audit.flatten import PRESENT, flatten

Row = namedtuple("Row", "obs action reward")


def shapes(batch):
    return {name: column.shape for name, column in flatten(batch).items()}


def rows(count):
    return [(np.full(3, t, np.float32), t % 2, 0.5) for t in range(count)]


@pytest.mark.parametrize("count", [2, 5, 64])
def test_rows_and_their_transpose_give_the_same_columns(count):
    due = {"0": (count, 3), "1": (count,), "2": (count,)}
    assert shapes(rows(count)) == shapes(tuple(zip(*rows(count), strict=True))) == due


def test_columns_of_one_shape_stay_apart():
    assert shapes(((np.zeros(32),) * 3, list(range(32)))) == dict.fromkeys(
        ["0.0", "0.1", "0.2", "1"], (32,)
    )


def test_objects_are_read_by_their_public_numeric_fields():
    @dataclass(slots=True)
    class Batch:
        obs: dict
        names: list
        discounts: None = None
        _cache: int = 1

    assert shapes(Batch({"x": np.zeros((4, 2))}, ["a"] * 20)) == {"obs.x": (4, 2)}


def test_a_missing_frame_is_nan():
    column = flatten([Row(None if t == 3 else np.ones(2), 0, 1.0) for t in range(20)])["obs"]
    assert np.isnan(column).all(1).tolist() == [t == 3 for t in range(20)]


def test_episodes_of_different_lengths_are_padded():
    columns = flatten([rows(2), rows(3)])
    assert columns[PRESENT].tolist() == [[True, True, False], [True, True, True]]
    assert columns["0"][:, :, 0].tolist() == [[0, 1, 0], [0, 1, 2]]


def test_columns_are_copies():
    column = np.zeros(4)
    kept = flatten({"x": column})["x"]
    column += 1
    assert not kept.any()
