"""Calls from several threads take effect one at a time."""

import copy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.runtime.support import config, step, walk

FRAME = {"shape": [2048], "dtype": "int64"}


@pytest.fixture(autouse=True)
def _switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def check_rows(rows):
    start = rows.action[:, None] + np.arange(2048)
    assert np.array_equal(rows.obs[:, -1], start)
    assert np.array_equal(rows.obs[:, 0], start - (rows.t > 0)[:, None])
    assert np.array_equal(rows.next_obs[:, -1], start + 1)
    assert np.array_equal(rows.reward * 2, rows.action)


def check_episodes(episodes):
    for episode in episodes:
        assert np.array_equal(episode.observations[:-1, -1], episode.actions + 2047)


def sample_and_prioritize(buffer):
    rows = buffer.sample(8)
    check_rows(rows)
    buffer.update_priorities(rows.step_id, rows.reward)


def sample_sequences(buffer):
    rows = buffer.sample_sequences(4, 2)
    assert np.array_equal(rows.obs[..., -1, -1][rows.mask], rows.action[rows.mask] + 2047)


@pytest.mark.parametrize(
    "read",
    [
        sample_and_prioritize,
        sample_sequences,
        lambda buffer: check_episodes(buffer.episodes() + buffer.sample_episodes(2)),
        lambda buffer: check_rows(copy.deepcopy(buffer).sample(8)),
    ],
    ids=["rows", "sequences", "episodes", "copies"],
)
def test_reading_while_another_thread_adds_sees_nothing_torn(cls, read):
    buffer = walk(
        cls(config(capacity=8, num_envs=2, obs=FRAME, stack={"size": 2}, priority={})), 0, 1
    )
    read(buffer)  # Compiles.
    is_done = threading.Event()

    def keep_adding():
        obs = 1
        while not is_done.is_set() or obs < 10:
            buffer.add(**step(buffer, obs, terminated=obs % 3 == 0))
            obs += 1

    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(keep_adding)
        try:
            for _ in range(40):
                read(buffer)
        finally:
            is_done.set()
        adding.result()


def test_threads_that_add_to_their_own_envs_lose_nothing(cls):
    buffer = cls(config(capacity=900, num_envs=3))

    def play(env):
        for t in range(300):
            buffer.add(t, env, 0, t + 1, False, False, envs=[env])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(play, range(3)))
    assert [each.observations.tolist() for each in buffer.episodes()] == [list(range(301))] * 3


def test_two_buffers_can_update_each_other_at_once(cls):
    pair = [walk(cls(config()), 0, 12) for _ in range(2)]

    def merge(target, source):
        for _ in range(100):
            target.update(source)

    threads = [
        threading.Thread(target=merge, args=each, daemon=True) for each in (pair, pair[::-1])
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert not any(thread.is_alive() for thread in threads)
    assert [buffer.episode_ids() for buffer in pair] == [[101], [101]]
