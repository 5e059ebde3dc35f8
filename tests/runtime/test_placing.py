"""`update` and `extend` evict only when the target has no other room."""

import numpy as np
import pytest

from tests.runtime.support import config, episode_of, outline, plain, walk


def holding(cls, lengths, **settings):
    """A buffer of one env, with whole episodes whose steps are numbered from 1000 by their obs."""
    buffer, start = cls(config(capacity=999, **settings)), 1000
    for length in lengths:
        buffer.extend(episode_of(start, start + length, terminated=True))
        start += length
    return buffer


def rows_by_action(buffer):
    """All that each kept step's row says, but for where it is kept."""
    rows = buffer.get([id for env in range(buffer.config.num_envs) for id in buffer.step_ids(env)])
    rows = rows[np.argsort(rows.action)]
    return {name: rows[name] for name in ("action", "obs", "next_obs", "reward", "terminated", "t")}


def merge_by_update(target, source):
    target.update(source)


def merge_by_extend(target, source):
    for episode in source.episodes():
        target.extend(episode)


merges = pytest.mark.parametrize("merge", [merge_by_update, merge_by_extend])


@merges
@pytest.mark.parametrize("lengths", [[5] * 8, [7, 7, 7, 7, 7, 5], [40], [1, 23, 2, 14]])
def test_a_source_that_just_fits_arrives_whole(cls, other_cls, merge, lengths):
    source = holding(other_cls, lengths, stack={"size": 3})
    target = cls(config(capacity=40, num_envs=4, stack={"size": 3}))
    merge(target, source)
    assert plain(rows_by_action(target)) == plain(rows_by_action(source))


@merges
def test_an_episode_is_cut_only_if_no_env_has_room_for_it(cls, merge):
    target = cls(config(capacity=30, num_envs=3))
    merge(target, holding(cls, [6, 6, 3, 6, 6]))
    lengths = [(episode.env, episode.t_start, len(episode)) for episode in target.episodes()]
    assert lengths == [(0, 0, 6), (0, 0, 3), (1, 0, 6), (1, 0, 4), (2, 0, 6), (2, 4, 2)]


@merges
def test_in_a_full_target_the_old_steps_go_before_the_new(cls, merge):
    target = walk(cls(config(capacity=40, num_envs=4)), 0, 10)
    source = holding(cls, [5] * 8)
    merge(target, source)
    assert plain(rows_by_action(target)) == plain(rows_by_action(source))


def test_small_updates_of_a_full_target_take_turns_among_its_envs(cls):
    target = walk(cls(config(capacity=40, num_envs=4)), 0, 10)
    for _ in range(8):
        target.update(holding(cls, [5]))
    assert rows_by_action(target)["action"].min() == 1000


def test_a_source_that_is_too_large_leaves_its_newest_steps(cls):
    target = cls(config(capacity=20, num_envs=2))
    target.update(holding(cls, [5] * 12))
    assert rows_by_action(target)["action"].tolist() == list(range(1040, 1060))


def test_a_named_env_evicts_as_add_would_and_an_open_episode_goes_to_env_0(cls):
    buffer = cls(config(capacity=4, num_envs=2))
    buffer.extend(episode_of(0, 3), 0)
    buffer.extend(episode_of(7, 8), close=False)
    assert outline(buffer) == [(0, 2, [2, 3]), (0, 0, [7, 8])]
