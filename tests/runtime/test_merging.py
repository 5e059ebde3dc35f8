"""`extend`, and `update` between buffers that differ."""

import numpy as np
import pytest

from replayspec.runtime import merging
from replayspec.spec.errors import InputError
from tests.runtime.support import PAIR, SCALAR, config, episode_of, outline, plain, refused, walk


@pytest.fixture(params=[1, 70, merging.SPAN_BYTES], ids=["1-step spans", "short spans", "one span"])
def _any_span_size(request, monkeypatch):
    monkeypatch.setattr(merging, "SPAN_BYTES", request.param)


@pytest.mark.parametrize("length", [1, 5, 12, 40])
@pytest.mark.parametrize(
    "flags", [{}, {"terminated": True}, {"terminated": True, "truncated": True}]
)
def test_extend_is_adding_each_step_and_closing(cls, length, flags):
    settings = config(stack={"size": 3}, n_step=2, priority={})
    extended, added = (walk(cls(settings), 50, 53) for _ in range(2))
    for buffer in (extended, added):
        buffer.update_priorities([2], [9])
    extended.extend(episode_of(0, length, **flags))
    added.end_episodes()
    walk(added, 0, length, **flags).end_episodes()
    for buffer in (extended, added):
        walk(buffer, length, length + 2)
    assert plain(extended.episodes()) == plain(added.episodes())
    assert plain(extended.sample(30)) == plain(added.sample(30))


def test_extend_touches_one_env_and_keeps_a_copy(cls):
    buffer, episode = walk(cls(config(num_envs=2)), 0, 1), episode_of(7, 9, id=1, env=0)
    buffer.extend(episode, env=1)
    episode.observations[...] = -1
    assert outline(walk(buffer, 1, 2)) == [
        (0, 0, [0, 1, 2]),
        (1, 0, [100, 101]),
        (1, 0, [7, 8, 9]),
        (1, 0, [101, 102]),
    ]


@pytest.mark.parametrize(("t_start", "stack"), [(1, [0, 4, 5]), (2, [3, 4, 5]), (9, [3, 4, 5])])
def test_extend_uses_the_newest_earlier_frames(cls, t_start, stack):
    buffer = cls(config(stack={"size": 3, "pad": "zeros"}))
    buffer.extend(episode_of(5, 7, t_start=t_start, earlier_frames=[2, 3, 4]))
    assert (buffer.get([1]).obs.tolist(), buffer.get([1]).t.tolist()) == ([stack], [t_start])


def test_extend_takes_tuples_as_add_does(cls):
    buffer = cls(config(obs={"0": SCALAR, "1": SCALAR}, stack={"size": 2}))
    frames = {"observations": ([5, 6], [15, 16]), "earlier_frames": ([2, 3, 4], [12, 13, 14])}
    buffer.extend(episode_of(5, 6, t_start=3, **frames))
    assert buffer.get([1]).obs["1"].tolist() == [[14, 15]]


def test_many_short_episodes_each_keep_their_earlier_frames(cls):
    buffer = cls(config(stack={"size": 4}))
    for start in range(10, 400, 10):
        earlier = np.arange(start - 3, start)
        buffer.extend(episode_of(start, start + 1, t_start=start, earlier_frames=earlier))
    rows = buffer.get(np.arange(28, 40))
    assert rows.obs.tolist() == [list(range(t - 3, t + 1)) for t in range(280, 400, 10)]


def source_of(cls, **settings):
    """Three envs, each with a partly evicted episode, a whole one and an open one."""
    buffer = cls(config(**{"capacity": 21, "num_envs": 3, "stack": {"size": 3}, **settings}))
    return walk(walk(walk(buffer, 0, 7, terminated=True), 10, 12, truncated=True), 20, 22)


@pytest.mark.usefixtures("_any_span_size")
@pytest.mark.parametrize(
    "settings",
    [
        {"capacity": 60, "num_envs": 3, "stack": {"size": 3}},
        {"capacity": 60, "num_envs": 1},
        {"capacity": 14, "num_envs": 2, "stack": {"size": 2}, "n_step": 3, "priority": {}},
        {"capacity": 3, "num_envs": 3, "stack": {"size": 3, "pad": "zeros"}},
    ],
)
def test_update_is_extending_with_each_episode(cls, other_cls, settings):
    source = source_of(other_cls, priority={})
    source.update_priorities([30], [50])
    before = source.__getstate__()
    updated, extended = (walk(cls(config(**settings)), 50, 52) for _ in range(2))
    updated.update(source)
    extended.end_episodes()
    for episode in source.episodes():
        extended.extend(episode, episode.env % settings["num_envs"])
    assert plain(updated.episodes()) == plain(extended.episodes())
    assert plain(walk(updated, 22, 23).sample(40)) == plain(walk(extended, 22, 23).sample(40))
    assert source.__getstate__() == before


def test_update_appends_env_by_env_and_splices_nothing(cls, other_cls):
    target = walk(cls(config(num_envs=2)), 0, 1)
    target.update(walk(other_cls(config(capacity=6, num_envs=3)), 0, 3))
    assert outline(walk(target, 203, 204)) == [
        (0, 0, [0, 1]),
        (0, 1, [1, 2, 3]),
        (0, 1, [201, 202, 203]),
        (0, 0, [203, 204]),
        (1, 0, [100, 101]),
        (1, 1, [101, 102, 103]),
        (1, 0, [303, 304]),
    ]


@pytest.mark.usefixtures("_any_span_size")
def test_update_refuses_stacks_whose_frames_are_lost(cls, other_cls):
    source = walk(other_cls(config(capacity=8, num_envs=2, stack={"size": 2})), 0, 4)
    target = walk(cls(config(capacity=30, stack={"size": 4})), 0, 2)
    source.add(104, 0, 0, 105, False, False, envs=[1])
    target.update(source)  # Env 1 starts at t=1, and the source still has frame 0.
    assert target.get([7]).obs.tolist() == [[100, 100, 100, 101]]
    source.add(105, 0, 0, 106, False, False, envs=[1])
    walk(target, 0, 1)
    with refused(target, InputError, "t=2, so its stacks need 2 earlier frames.*has 1"):
        target.update(source)


def test_update_matches_fields_by_name_not_by_order(cls, other_cls):
    fields = {"a": PAIR, "b": {"shape": [2], "dtype": "int32"}}
    backwards = dict(reversed(fields.items()))
    source = walk(other_cls(config(obs=fields, action=fields, extras=fields)), 0, 3)
    target = cls(config(obs=backwards, action=backwards, extras=backwards))
    target.update(source)
    assert plain(target.episodes()) == plain(source.episodes())


def test_update_from_an_empty_buffer_only_closes(cls, other_cls):
    target = walk(cls(config()), 0, 2)
    target.update(other_cls(config()))
    assert outline(walk(target, 2, 3)) == [(0, 0, [0, 1, 2]), (0, 0, [2, 3])]


def test_update_keeps_a_copy(cls, other_cls):
    source, target = walk(other_cls(config(obs=PAIR)), 0, 3), cls(config(obs=PAIR))
    expected = source.episodes()
    target.update(source)
    walk(source, 3, 40)
    assert plain(target.episodes()) == plain(expected)


def test_add_continues_an_episode_that_extend_left_open(cls):
    buffer = cls(config(stack={"size": 2}))
    buffer.extend(episode_of(4, 6, t_start=4, earlier_frames=np.array([3])), close=False)
    walk(buffer, 6, 7)
    buffer.extend(episode_of(0, 1, truncated=True), close=False)
    walk(buffer, 1, 2)
    assert outline(buffer) == [(0, 4, [4, 5, 6, 7]), (0, 0, [0, 1]), (0, 0, [1, 2])]
