"""Random choices, which the state machine cannot compare one by one."""

import numpy as np
import pytest

from replayspec import Buffer, ReferenceBuffer
from replayspec.spec.errors import InputError
from tests.runtime.support import GOAL_OBS, config, distance_reward, episode_of, reached, walk


def assert_frequencies(drawn, chances):
    """Each id's count is within five standard deviations, and no other id occurs."""
    counts = np.bincount(drawn, minlength=max(chances) + 1)
    expected = np.zeros(len(counts))
    expected[list(chances)] = np.array(list(chances.values())) / sum(chances.values()) * len(drawn)
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected)).all()


def uneven(lengths, **options):
    """A buffer with one episode of each length in its env, and the kept step ids."""
    buffer = Buffer(config(num_envs=len(lengths), **options))
    for env, length in enumerate(lengths):
        if length:
            buffer.extend(episode_of(0, length), env)
    return buffer, [id for env in range(len(lengths)) for id in buffer.step_ids(env)]


@pytest.mark.parametrize("lengths", [(3, 0, 9, 1, 0), (0, 0, 2), (9, 7, 8)])
def test_uniform_over_uneven_envs(lengths):
    buffer, ids = uneven(lengths, capacity=5 * len(lengths))
    assert_frequencies(buffer.sample(20_000).step_id, dict.fromkeys(ids, 1))


@pytest.mark.parametrize("env_capacity", [1, 3, 21, 22, 171])
def test_proportional_at_every_depth_of_the_tree(env_capacity):
    buffer, ids = uneven(
        (400, 2, 173), capacity=3 * env_capacity, priority={"alpha": 0.5, "epsilon": 0}
    )
    values = np.arange(1, len(ids) + 1) % 4 * 3.0
    buffer.update_priorities(ids, values)
    assert_frequencies(buffer.sample(100_000).step_id, dict(zip(ids, values**0.5, strict=True)))


def test_the_largest_draw_finds_the_last_step_with_a_mass():
    for seed in range(200):
        buffer, ids = uneven((70,), capacity=100, priority={"alpha": 1, "epsilon": 0})
        buffer.update_priorities(ids, np.random.default_rng(seed).random(70) * (np.arange(70) < 67))
        buffer._storage.store.generator[:] = np.array([2**64 - 1, 0, 0, 0], np.uint64)
        assert buffer.sample(1).step_id == [67]


def test_the_generator_is_sfc64():
    buffer, _ = uneven((1000,), capacity=2000, seed=7)
    expected = np.random.Generator(np.random.SFC64(7)).random(50)
    assert buffer.sample(50).t.tolist() == (expected * 1000).astype(int).tolist()


def test_episodes_are_drawn_evenly():
    buffer = Buffer(config(capacity=18, num_envs=3))
    for env, length in [(0, 4), (0, 1), (0, 3), (0, 2), (2, 5)]:
        buffer.extend(episode_of(0, length), env)
    drawn = [episode.id for episode in buffer.sample_episodes(2000)]
    assert_frequencies(drawn, dict.fromkeys([4, 7, 10, 3], 1))


def distinct_rows(batch):
    columns = [*batch.obs.values(), *batch.next_obs.values(), batch.step_id, batch.reward]
    columns += [batch.discount, batch.terminated, batch.truncated]
    return np.unique(np.hstack([each.reshape(len(batch), -1) for each in columns]), axis=0).tolist()


@pytest.mark.parametrize("strategy", ["future", "final", "episode"])
@pytest.mark.parametrize(("n_step", "success"), [(1, None), (3, None), (1, reached), (3, reached)])
def test_hindsight_gives_the_same_rows_as_the_reference(strategy, n_step, success):
    options = {"hindsight": {"strategy": strategy}, "n_step": n_step, "stack": {"size": 2}}
    rows = []
    for cls in (Buffer, ReferenceBuffer):
        buffer = cls(config(capacity=9, obs=GOAL_OBS, **options), distance_reward, success)
        walk(walk(buffer, 0, 6, terminated=True), 20, 24, truncated=True)
        rows.append(distinct_rows(walk(buffer, 40, 42).sample(700)))
    assert rows[0] == rows[1]


def test_a_reward_function_that_empties_the_buffer_is_refused():
    def reward(achieved, goal):
        buffer.clear()
        return distance_reward(achieved, goal)

    buffer = walk(Buffer(config(obs=GOAL_OBS, hindsight={"probability": 1}), reward), 0, 5)
    with pytest.raises(InputError, match="compute_reward removed steps"):
        buffer.sample(4)
