"""A loaded or copied buffer goes on exactly as the original does."""

import copy
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from replayspec.runtime import merging
from replayspec.runtime.checkpoint import writer
from replayspec.spec.errors import ConfigError, InputError
from tests.runtime.checkpoint.histories import CONFIGS, functions, play, stored_example
from tests.runtime.support import config, distance_reward, episode_of, plain, step, walk

VERSION_1 = Path(__file__).with_name("version_1.npz")


@pytest.mark.parametrize("settings", CONFIGS.values(), ids=CONFIGS)
def test_resuming_after_every_call(cls, settings, monkeypatch):
    expected = play(cls(settings, *functions(settings)), 0, 0, 50)
    buffer, seen = cls(settings, *functions(settings)), []
    for number in range(50):
        # Parts and spans are cut at ever other places.
        monkeypatch.setattr(merging, "SPAN_BYTES", [1, 100, 10**6][number % 3])
        monkeypatch.setattr(writer, "PART_BYTES", [150, 10**6][number % 2])
        buffer = pickle.loads(pickle.dumps(buffer))
        seen += play(buffer, 0, number, number + 1)
    assert seen == expected


@pytest.mark.parametrize("settings", CONFIGS.values(), ids=CONFIGS)
def test_either_buffer_reads_the_others_file(cls, other_cls, settings, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    buffer = cls(settings, *functions(settings))
    for number in range(0, 30, 6):
        play(buffer, 1, number, number + 6)
        buffer.save(first)
        loaded = other_cls.load(first, *functions(settings))
        loaded.save(second)
        assert (type(loaded), loaded.config) == (other_cls, settings)
        assert plain(loaded.episodes()) == plain(buffer.episodes())
        assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("num_envs", [5, 150])
def test_priorities_of_many_envs_that_are_filled_unevenly(cls, num_envs):
    buffer = cls(config(capacity=7 * num_envs, num_envs=num_envs, priority={}))
    random = np.random.default_rng(0)
    for env, length in enumerate(random.integers(12, size=num_envs).tolist()):
        if length and not 30 < env < 70:
            buffer.extend(episode_of(0, length), env)
    ids = [id for env in range(num_envs) for id in buffer.step_ids(env)]
    buffer.update_priorities(ids, 5 * random.random(len(ids)))
    loaded = copy.deepcopy(buffer)
    assert plain(loaded.get(ids)) == plain(buffer.get(ids))
    assert plain(loaded.sample(500)) == plain(buffer.sample(500))


def test_an_unseeded_generator_is_kept(cls):
    buffer = walk(cls(config(seed=None)), 0, 12)
    buffer.sample(1)
    assert plain(copy.deepcopy(buffer).sample(51)) == plain(buffer.sample(51))


def test_the_stored_file_of_version_1(cls):
    buffer = cls.load(VERSION_1)
    rows = buffer.get([20, 23, 26, 27])
    assert rows.obs["n"].tolist() == [[104, 105, 106], [107] * 3, [107, 107, 108], [206, 207, 208]]
    assert rows.extras["cost"].tolist() == [-106, -107, -108, -208]
    assert (rows.episode_id.tolist(), rows.t.tolist()) == ([2, 5, 5, 3], [6, 0, 1, 8])
    assert (rows.discount.tolist(), rows.truncated[3]) == ([0, 0.5, 0.5, 0.5], True)
    np.testing.assert_allclose(rows.weight, np.array([2, 1, 1, 4]) ** -0.4, rtol=1e-6)
    assert plain(buffer.sample(20)) == plain(stored_example(cls).sample(20))

    arguments = step(buffer, 9, reward=[1, 1, 0])
    for name in ("obs", "next_obs"):
        for column in arguments[name].values():
            column[0] -= 5  # Env 0 goes on from observation 4.
    buffer.add(**arguments)
    rows = buffer.get([13, 29])
    assert rows.obs["n"].tolist() == [[2, 3, 4], [107, 108, 109]]
    np.testing.assert_allclose(rows.weight, 8**-0.4, rtol=1e-6)
    assert len(buffer) == 7  # Env 2's row was reset-only.


def test_numpy_reads_the_file_without_pickle():
    with np.load(VERSION_1, allow_pickle=False) as file:
        assert file["steps/0/next_obs/n"].tolist() == [107, 108, 109, 207, 208, 209]
        assert file["envs/steps_kept"].tolist() == [0, 3, 3]


def test_load_needs_the_functions_that_the_buffer_had(cls, tmp_path):
    settings = CONFIGS["hindsight"]
    cls(settings, *functions(settings)).save(tmp_path / "a")
    with pytest.raises(ConfigError, match="saved with compute_terminated"):
        cls.load(tmp_path / "a", compute_reward=distance_reward)
    cls(settings, distance_reward).save(tmp_path / "a")
    with pytest.raises(ConfigError, match="needs compute_reward"):
        cls.load(tmp_path / "a")


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_shares_nothing(cls, duplicate):
    buffer = walk(cls(config()), 0, 5)
    before = plain(buffer.episodes())
    assert len(walk(duplicate(buffer), 5, 30)) == 12
    assert plain(buffer.episodes()) == before


def test_attributes_that_the_caller_set_are_copied(cls):
    buffer = cls(config())
    buffer.name = "demonstrations"
    assert pickle.loads(pickle.dumps(buffer)).name == "demonstrations"


def test_a_subclass_with_its_own_constructor_is_copied_whole(cls):
    class Counting(cls):
        def __init__(self, count):
            self._before = count
            super().__init__(config())
            self._after = count

    duplicate = copy.deepcopy(Counting(7))
    assert (duplicate._before, duplicate._after, duplicate.config) == (7, 7, config())


class Agent:
    def __init__(self, cls):
        self.scale, self.buffer = 1, cls(CONFIGS["hindsight"].replace(n_step=1), self.reward)

    def reward(self, achieved, goal):
        return np.full(len(goal), self.scale)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copying_an_agent_whose_method_is_the_reward(cls, duplicate):
    agent = Agent(cls)
    walk(agent.buffer, 0, 3)
    twin = duplicate(agent)
    twin.scale = -7
    assert -7 in twin.buffer.sample(20).reward
    assert -7 not in agent.buffer.sample(20).reward


def test_progress(cls, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(merging, "SPAN_BYTES", 1)
    monkeypatch.setattr(writer, "PART_BYTES", 1)
    buffer, path, reports = walk(cls(config()), 0, 3), tmp_path / "a", []
    buffer.save(path, progress=lambda *report: reports.append(report))
    cls.load(path, progress=lambda *report: reports.append(report))
    assert reports == [(0, 3), (1, 3), (2, 3), (3, 3)] * 2
    assert capsys.readouterr() == ("", "")
    cls.load(path, progress=True)
    shown = capsys.readouterr()
    assert (shown.out, "100%" in shown.err) == ("", True)
    with pytest.raises(InputError, match="progress must be"):
        buffer.save(path, progress="yes")


def test_saving_and_loading_hold_only_a_part_in_memory(cls, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "SPAN_BYTES", 1 << 16)
    monkeypatch.setattr(writer, "PART_BYTES", 1 << 17)
    buffer = walk(cls(config(capacity=200, obs={"shape": [8192], "dtype": "int64"})), 0, 200)
    copy.copy(buffer)  # Compiles.
    tracemalloc.start()
    try:
        buffer.save(tmp_path / "a")
        saving = tracemalloc.get_traced_memory()[1]
        loaded = cls.load(tmp_path / "a")
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(loaded) == 200
    assert max(saving, peak - held) < 0.1 * (tmp_path / "a").stat().st_size
