from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replayspec import Batch, pad_episodes, unpad_episodes
from replayspec.spec.errors import InputError
from tests.refimpl.padding.episodes import contents, episode, episode_lists, scribble, seeded


def test_each_episode_is_a_row_as_long_as_the_longest():
    batch = pad_episodes([episode(3, terminated=True), episode(1, start=10, truncated=True)])
    assert batch.mask.tolist() == [[1, 1, 1], [1, 0, 0]]
    assert batch.action.tolist() == [[1, 2, 3], [11, 0, 0]]
    assert batch.next_obs["camera"]["pixels"][..., 0].tolist() == [[1, 2, 3], [11, 0, 0]]
    assert batch.terminated.tolist() == [[0, 0, 1], [0, 0, 0]]
    assert batch.truncated.tolist() == [[0, 0, 0], [1, 0, 0]]


def test_chunks_never_mix_episodes_or_end_one_early():
    batch = pad_episodes([episode(3, terminated=True, id=8), episode(2, start=10, id=9)], length=2)
    assert batch.action.tolist() == [[1, 2], [3, 0], [11, 12]]
    assert batch.t.tolist() == [[0, 1], [2, 0], [0, 1]]
    assert batch.episode_id.tolist() == [[8, 8], [8, 0], [9, 9]]
    assert batch.terminated.tolist() == [[0, 0], [1, 0], [0, 0]]
    assert batch.source.tolist() == [0, 0, 1]


@seeded
@given(episode_lists(), st.none() | st.integers(1, 8), st.randoms())
def test_unpadding_restores_the_originals_from_rows_in_any_order(episodes, length, random):
    before = contents(episodes)
    batch = pad_episodes(episodes, length)
    assert batch.mask.sum() == sum(map(len, episodes))
    assert contents(unpad_episodes(batch[random.sample(range(len(batch)), len(batch))])) == before
    restored = unpad_episodes(batch)
    scribble(batch.to_dict())
    assert contents(restored) == contents(episodes) == before


def test_some_chunks_give_that_part_of_the_episode():
    [part] = unpad_episodes(pad_episodes([episode(6, terminated=True)], 2)[1:2])
    assert (part.t_start, part.actions.tolist(), part.terminated) == (2, [3, 4], False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pad_episodes([]), "episodes is empty"),
        (lambda: pad_episodes([episode(1), episode(0)]), r"episodes\[1\] has no steps"),
        (lambda: pad_episodes([episode(1)], 0), "length must be at least 1"),
        (
            lambda: pad_episodes([episode(1), replace(episode(1), rewards=np.zeros(1))]),
            r"episodes\[1\]\.reward has .*float64",
        ),
        (lambda: unpad_episodes(Batch(mask=np.ones((1, 1)))), "that pad_episodes returned"),
        (lambda: unpad_episodes(pad_episodes([episode(6)], 2)[[0, 2]]), "miss or repeat"),
        (lambda: unpad_episodes(pad_episodes([episode(2)])[[0, 0]]), "miss or repeat"),
        (lambda: unpad_episodes(pad_episodes([episode(2)])[0]), "single row"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
