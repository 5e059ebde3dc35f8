"""What would overflow a number or the machine's memory is refused."""

import pickle

import numpy as np
import pytest

from replayspec.runtime import memory
from replayspec.spec.errors import ConfigError, InputError
from tests.runtime.support import GOAL_OBS, config, episode_of, refused, step, walk

LARGEST = float(np.finfo(np.float32).max)


@pytest.mark.parametrize("reward", [-LARGEST, LARGEST / 2])
def test_a_reward_whose_sum_could_overflow_gets_in_by_no_way(cls, reward):
    buffer, source = cls(config(n_step=3)), cls(config())
    source.add(**step(source, 0, reward=reward))
    assert source.get([1]).reward == np.float32(reward)
    for write in (
        lambda: buffer.add(**step(buffer, 0, reward=reward)),
        lambda: buffer.extend(episode_of(0, 1, rewards=np.array([reward], np.float32))),
        lambda: buffer.update(source),
    ):
        with refused(buffer, InputError, "could overflow float32"):
            write()

    settings = config(obs=GOAL_OBS, n_step=3, hindsight={"probability": 1})
    buffer = walk(cls(settings, lambda achieved, goal: np.full(len(goal), reward)), 0, 5)
    with refused(buffer, InputError, "compute_reward's result.*could overflow"):
        buffer.sample(4)


def test_the_largest_reward_that_is_taken_sums_to_a_finite_one(cls):
    buffer = cls(config(n_step=4, gamma=1))
    for obs in range(4):
        buffer.add(**step(buffer, obs, reward=LARGEST / 4))
    assert buffer.get([1]).reward == LARGEST


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint8", "uint64"])
def test_only_whole_floats_in_range_become_integers(cls, source, dtype):
    buffer, limits = cls(config(action={"shape": [], "dtype": dtype})), np.iinfo(dtype)
    with np.errstate(over="ignore"):
        bad = np.array([-np.inf, np.inf, np.nan, 0.5, limits.max + 1, 2 * limits.min - 1], source)
    for action in bad:
        with refused(buffer, InputError, f"does not fit {dtype}"):
            buffer.add(**step(buffer, 0, action=action))
    buffer.add(**step(buffer, 0, action=np.array(127, source)))
    assert buffer.get([1]).action == 127


def test_results_that_exceed_the_memory_are_refused(cls, monkeypatch):
    monkeypatch.setattr(memory, "machine_bytes", lambda: 10**6)
    buffer = walk(cls(config(capacity=100, obs={"shape": [100], "dtype": "int64"})), 0, 100)
    assert len(buffer.sample_episodes(10)) == 10
    for n in (13, 10**15):
        with refused(buffer, InputError, "n asks for .* episodes, which need"):
            buffer.sample_episodes(n)
    with refused(buffer, InputError, "step_ids asks for 1,000 rows"):
        buffer.get([1] * 1000)


def test_shuffled_transitions_count_twice_unless_a_checkpoint_knows_better(cls, monkeypatch):
    settings = config(capacity=100, obs={"shape": [10_000], "dtype": "uint8"}, on_gap="close")
    stored = pickle.dumps(walk(cls(settings), 0, 100))
    monkeypatch.setattr(memory, "machine_bytes", lambda: 1_500_000)
    with pytest.raises(ConfigError, match="100 steps need 2,"):
        cls(settings)
    assert len(pickle.loads(stored)) == 100
    assert len(cls(settings.replace(autoreset="none"))) == 0
