"""`get`, `step_ids`, `episode_ids` and `sample_episodes`."""

from collections import Counter

import numpy as np
import pytest

from replayspec.spec.errors import InputError, UnknownIdError
from tests.runtime.support import GOAL_OBS, PAIR, config, distance_reward, plain, walk


def test_get_gives_the_rows_that_sample_gave(cls):
    settings = config(num_envs=2, n_step=3, stack={"size": 2}, priority={}, extras={"x": PAIR})
    buffer = walk(walk(cls(settings), 0, 5, terminated=True), 10, 13)
    buffer.update_priorities([9, 12], [4, 0.5])
    batch = buffer.sample(50)
    assert plain(buffer.get(batch.step_id)) == plain(batch)


def test_get_keeps_order_and_repeats(cls):
    assert walk(cls(config()), 0, 5).get([4, 1, 4]).obs.tolist() == [3, 0, 3]


def test_get_of_no_ids_has_every_field(cls):
    rows = cls(config(obs=PAIR, stack={"size": 3}, priority={"normalize": "batch"})).get([])
    assert (len(rows), rows.obs.shape, rows.weight.shape) == (0, (0, 3, 2), (0,))


def test_get_never_relabels(cls):
    hindsight = cls(config(obs=GOAL_OBS, hindsight={"probability": 1}), distance_reward)
    rows = [walk(each, 0, 5).get([1, 3]) for each in (hindsight, cls(config(obs=GOAL_OBS)))]
    assert plain(rows[0]) == plain(rows[1])


def test_only_drawing_moves_the_generator(cls):
    read, untouched = (walk(cls(config()), 0, 9) for _ in range(2))
    read.get([1, 2]), read.episode(1), read.episodes(), read.episode_ids(), repr(read)
    assert plain(read.sample(9)) == plain(untouched.sample(9))


def test_ids_stay_gone_after_clear(cls):
    buffer = walk(cls(config()), 0, 2, terminated=True)
    buffer.clear()
    walk(buffer, 0, 2)
    with pytest.raises(UnknownIdError):
        buffer.get([1])
    with pytest.raises(UnknownIdError):
        buffer.episode(1)


@pytest.fixture
def uneven(cls):
    """Env 0 keeps the end of one long episode, env 1 three short ones, and env 2 nothing."""
    buffer = cls(config(num_envs=3, priority={}))
    for t in range(7):
        buffer.add([t, t], [0, 0], [0, 0], [t + 1] * 2, [0, t % 2], [0, 0], envs=[0, 1])
    buffer.update_priorities([19], [1000])
    return buffer


def test_step_ids(uneven):
    assert [list(uneven.step_ids(env)) for env in range(3)] == [
        [10, 13, 16, 19],
        [11, 14, 17, 20],
        [],
    ]
    assert uneven.get(uneven.step_ids(1)).obs.tolist() == [3, 4, 5, 6]
    with pytest.raises(InputError, match="env is 3, but envs run from 0 to 2"):
        uneven.step_ids(3)


def test_episode_ids(uneven):
    assert uneven.episode_ids() == [episode.id for episode in uneven.episodes()] == [1, 5, 8, 11]


def test_sample_episodes_is_uniform_whatever_the_length_env_or_priority(uneven):
    counts = Counter(episode.id for episode in uneven.sample_episodes(1200))
    assert counts.keys() == {1, 5, 8, 11}
    assert all(abs(count - 300) < 75 for count in counts.values())  # Five standard deviations.


def test_sampled_episodes_are_separate_copies(uneven):
    drawn = uneven.sample_episodes(12)
    for episode in drawn:
        assert plain(episode) == plain(uneven.episode(episode.id))
        episode.observations[...] = -1
    assert all(np.all(episode.observations >= 0) for episode in uneven.episodes())


@pytest.mark.parametrize("n_step", [1, 2, 3])
def test_get_with_a_shorter_window_gives_the_rows_of_a_buffer_with_that_window(cls, n_step):
    long, short = (
        walk(walk(cls(config(n_step=n, stack={"size": 2})), 0, 5, terminated=True), 10, 13)
        for n in (3, n_step)
    )
    assert plain(long.get(range(1, 9), n_step)) == plain(short.get(range(1, 9)))
    for wrong in (0, 4, 1.5):
        with pytest.raises(InputError, match="n_step must be"):
            long.get([1], wrong)
