"""Gaps and reset-only rows."""

from copy import deepcopy

import numpy as np
import pytest

from replayspec import BufferConfig
from replayspec.spec.errors import GapError
from tests.runtime.support import PAIR, config, episode_of, outline, refused, step, walk


def test_a_gap_in_one_env_stores_nothing_in_any(cls):
    buffer = walk(cls(config(num_envs=3)), 0, 6)
    with refused(buffer, GapError, "(?s)obs of env 2 differs.*end_episodes.*normaliser.*on_gap"):
        buffer.add(**{**step(buffer, 6), "obs": np.array([6, 106, 0])})


def test_a_gap_in_any_field_counts(cls):
    buffer = walk(cls(config(obs={"a": PAIR, "b": PAIR}, stack={"size": 2, "keys": ["a"]})), 0, 2)
    arguments = step(buffer, 2)
    arguments["obs"]["b"][0, 1] += 1
    with refused(buffer, GapError, "env 0"):
        buffer.add(**arguments)


def test_a_gap_is_judged_by_bytes_after_the_cast(cls):
    buffer = cls(config(obs={"shape": [], "dtype": "float32"}))
    buffer.add(1.0, 0, 0, 0.1, False, False)
    buffer.add(0.1 + 1e-12, 0, 0, 0.0, False, False)
    with refused(buffer, GapError, "env 0"):
        buffer.add(-0.0, 0, 0, 1.0, False, False)


def test_a_gap_is_seen_across_clear(cls):
    buffer = walk(cls(config()), 0, 2)
    buffer.clear()
    with refused(buffer, GapError, "env 0"):
        walk(buffer, 5, 6)


def test_end_episodes_allows_a_reset_in_those_envs_only(cls):
    buffer = walk(cls(config(num_envs=2)), 0, 1)
    buffer.end_episodes([1])
    with refused(buffer, GapError, "env 0"):
        walk(buffer, 5, 6)
    buffer.add([1, 50], [0, 0], [0, 0], [2, 51], [0, 0], [0, 0])
    assert outline(buffer) == [(0, 0, [0, 1, 2]), (1, 0, [100, 101]), (1, 0, [50, 51])]


def test_on_gap_close_splices_no_stack_or_window(cls):
    buffer = cls(config(on_gap="close", n_step=3, stack={"size": 2}, gamma=0.5))
    walk(walk(buffer, 0, 2), 10, 11)
    rows = buffer.get([1, 2, 3])
    assert rows.obs.tolist() == [[0, 0], [0, 1], [10, 10]]
    assert rows.next_obs.tolist() == [[1, 2], [1, 2], [10, 11]]
    assert rows.discount.tolist() == [0.25, 0.5, 0.5]
    assert not (rows.terminated | rows.truncated).any()


@pytest.fixture(params=["terminated", "truncated"])
def ended(cls, request):
    """A buffer in the next-step mode whose episode has just ended at observation 2."""
    return walk(cls(config(autoreset="next_step")), 0, 2, **{request.param: True})


def test_the_reset_only_row_is_dropped(ended):
    ended.add(2, 0, 0, 10, False, False)
    assert outline(walk(ended, 10, 11)) == [(0, 0, [0, 1, 2]), (0, 0, [10, 11])]
    assert ended.get([3]).obs.tolist() == [10]


def test_only_one_row_is_dropped_when_the_reset_looks_like_the_end(ended):
    ended.add(2, 0, 0, 2, False, False)
    assert outline(walk(ended, 2, 3))[1:] == [(0, 0, [2, 3])]


def test_a_row_from_another_observation_is_real(ended):
    assert outline(walk(ended, 1, 3))[1:] == [(0, 0, [1, 2, 3])]


def test_a_row_with_envs_is_real(ended):
    ended.add(2, 0, 0, 3, False, False, envs=[0])
    assert outline(ended)[1:] == [(0, 0, [2, 3])]


def test_a_terminated_row_is_real(ended):
    assert outline(walk(ended, 2, 3, terminated=True))[1:] == [(0, 0, [2, 3])]


def test_a_reset_only_row_that_the_caller_marks_as_a_rollouts_end_is_dropped(ended):
    assert len(walk(ended, 2, 3, truncated=True, reward=0)) == 2


def test_after_a_manual_reset_no_row_is_dropped(ended):
    ended.end_episodes()
    assert outline(walk(walk(ended, 7, 8), 8, 9))[1:] == [(0, 0, [7, 8, 9])]


def test_closing_each_rollout_of_a_vector_env_stores_only_real_steps(cls):
    env = pytest.importorskip("gymnasium").make_vec("CartPole-v1", num_envs=3)
    buffer, real_steps = cls(BufferConfig.from_env(env, capacity=600)), 0
    obs, _ = env.reset(seed=0)
    for _ in range(60):
        next_obs, reward, terminated, truncated, _ = env.step(action := np.ones(3, int))
        buffer.add(obs, action, reward, next_obs, terminated, truncated)
        buffer.end_episodes()
        obs, real_steps = next_obs, real_steps + reward.sum()  # A real step pays 1.
    assert len(buffer) == real_steps < 180


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda buffer: buffer.clear(),
        lambda buffer: buffer.end_episodes(),
        lambda buffer: buffer.extend(episode_of(20, 50)),
        lambda buffer: buffer.extend(episode_of(20, 50), close=False),
        lambda buffer: buffer.update(walk(type(buffer)(config()), 20, 50)),
    ],
)
def test_the_reset_only_row_is_still_expected_after_other_writes(ended, meanwhile):
    meanwhile(ended)
    before = outline(ended)
    for buffer in (deepcopy(ended), ended):  # A copy is made through a checkpoint.
        buffer.add(2, 0, 0, 10, False, False)
        assert outline(buffer) == before


def test_each_env_has_its_own_reset_only_row(cls):
    buffer = walk(cls(config(num_envs=2, autoreset="next_step")), 0, 1, terminated=[False, True])
    assert outline(walk(buffer, 1, 2, reward=[1, 0])) == [(0, 0, [0, 1, 2]), (1, 0, [100, 101])]


def test_without_the_mode_every_row_is_real(cls):
    buffer = walk(cls(config()), 0, 2, terminated=True)
    assert outline(walk(buffer, 2, 3))[1:] == [(0, 0, [2, 3])]
