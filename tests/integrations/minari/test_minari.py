"""Minari datasets, written and read."""

import numpy as np
import pytest

from replayspec import ReferenceBuffer
from replayspec.spec.errors import InputError, UnknownIdError
from tests.runtime.support import PAIR, SCALAR, config, outline, plain, refused, walk

minari = pytest.importorskip("minari")

import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402

from replayspec.integrations.minari import (  # noqa: E402
    config_from_minari,
    fill_from_minari,
    importing,
    to_minari,
)

NAME = "tests/walk-v0"
IMAGE = {"shape": [40, 40, 3], "dtype": "uint8"}
DTYPES = ["bool", "int8", "uint64", "float16", "float64"]


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return tmp_path


def mixed(cls, **settings):
    """In each env: a partly evicted episode, two whole ones, one closed by hand and an open one."""
    buffer = cls(config(**{"capacity": 20, "num_envs": 2, **settings}))
    walk(walk(buffer, 0, 6, terminated=True), 10, 12, truncated=True)
    walk(walk(buffer, 20, 21, terminated=True, truncated=True), 30, 32).end_episodes()
    return walk(buffer, 40, 42)


def foreign(episodes, **arguments):
    """A dataset that Minari wrote by itself, of episodes given as changes to a 2-step one."""
    usual = {
        "observations": np.array([0, 1, 2]),
        "actions": np.array([0, 1]),
        "rewards": [0.1, 0.2],
        "terminations": [False, True],
        "truncations": [False, False],
    }
    records = [minari.data_collector.EpisodeBuffer(**{**usual, **each}) for each in episodes]
    space = spaces.Discrete(9)
    with pytest.warns(UserWarning, match="None"):
        minari.create_dataset_from_buffers(
            NAME, records, observation_space=space, action_space=space, **arguments
        )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"obs": IMAGE, "stack": {"size": 4}},
        {
            "obs": {"z": IMAGE, "a": {"y": PAIR, "b": SCALAR}},
            "action": {dtype: {"shape": [2], "dtype": dtype} for dtype in DTYPES},
            "extras": {"cost": SCALAR, "more": {"image": IMAGE}},
            "stack": {"size": 3},
        },
    ],
    ids=["scalars", "images", "nested"],
)
@pytest.mark.filterwarnings("error")
def test_the_round_trip_is_exact(cls, settings):
    source = mixed(cls, **settings)
    to_minari(source, NAME)
    target = cls(config_from_minari(NAME, num_envs=2, seed=0, stack=source.config.stack))
    fill_from_minari(target, NAME)
    assert target.config == source.config
    assert plain(target.episodes()) == plain(source.episodes())


def test_what_minaris_own_loader_sees():
    source = mixed(ReferenceBuffer, capacity=10, num_envs=1, obs=IMAGE, extras={"cost": SCALAR})
    to_minari(source, NAME, author="Someone", description="A walk.")
    dataset = minari.load_dataset(NAME)
    assert list(minari.list_local_datasets()) == [NAME]
    assert (dataset.total_steps, dataset.storage.metadata["description"]) == (10, "A walk.")
    for theirs, ours in zip(dataset, source.episodes(), strict=True):
        assert plain(theirs.observations) == plain(ours.observations)
        assert theirs.observations[0] in dataset.observation_space
        assert theirs.infos["cost"].tolist() == [0, *ours.extras["cost"]]
    assert [each.terminations[-1] for each in dataset] == [True, False, True, False, False]
    assert [each.truncations[-1] for each in dataset] == [False, True, True, True, True]


def test_chosen_and_whole_episodes(cls):
    source = mixed(cls)
    chosen = to_minari(source, "chosen-v0", episode_ids=np.array([4, 1, 4]))
    assert [each.observations[0] for each in chosen] == [110, 3]
    whole = to_minari(source, "whole-v0", whole_only=True)
    assert [each.observations[0] for each in whole] == [10, 20, 110, 120]


def test_an_env_supplies_its_spaces_and_spec():
    env = gymnasium.make("Blackjack-v1")
    source = ReferenceBuffer(config(obs=dict.fromkeys("012", SCALAR)))
    source.add((12, 3, 0), 1, -1, (25, 3, 0), True, False)
    dataset = to_minari(source, NAME, env=env)
    assert dataset.observation_space == env.observation_space
    assert dataset.recover_environment().spec.id == "Blackjack-v1"
    assert [part.tolist() for part in dataset[0].observations] == [[12, 25], [3, 3], [0, 0]]
    target = ReferenceBuffer(config_from_minari(dataset))
    fill_from_minari(target, dataset)
    assert plain(target.episodes()) == plain(source.episodes())


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"dataset_id": "walk"}, InputError, "not a Minari dataset id"),
        ({"dataset_id": "../walk-v0"}, InputError, "not a Minari dataset id"),
        ({"episode_ids": [1, 99]}, UnknownIdError, "episode_ids holds 99"),
        ({"episode_ids": [1], "whole_only": True}, InputError, "no episode to export"),
        ({"env": gymnasium.make("CartPole-v1")}, InputError, "observation_space is Box"),
        ({"jpeg_encoding": True}, InputError, "jpeg_encoding is fixed"),
        ({"buffer": []}, InputError, "buffer must be"),
        ({"buffer": mixed(ReferenceBuffer, obs={"a/b": PAIR})}, InputError, "HDF5 cannot name"),
        ({"ref_max_score": 1, "expert_policy": abs}, ValueError, "at the same time"),
    ],
)
def test_a_failed_export_leaves_nothing(root, arguments, error, message):
    with pytest.raises(error, match=message):
        to_minari(**{"buffer": mixed(ReferenceBuffer), "dataset_id": "walk-v0", **arguments})
    assert not list(root.iterdir())


def test_a_relative_root_is_refused_at_once(root, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    with pytest.raises(InputError, match="MINARI_DATASETS_PATH is relative"):
        to_minari(mixed(ReferenceBuffer), NAME)


def test_an_existing_dataset_is_not_replaced():
    foreign([{}])
    with pytest.raises(InputError, match="exists"):
        to_minari(mixed(ReferenceBuffer), NAME)
    assert minari.load_dataset(NAME).total_steps == 2


@pytest.mark.parametrize("held", [0, 10**6], ids=["read twice", "held"])
def test_a_foreign_dataset_is_spread_over_the_envs(cls, monkeypatch, held):
    monkeypatch.setattr(importing, "_HELD_BYTES", held)
    foreign([{"infos": {"cost": np.array(cost)}} for cost in ([9, 1, 2], [3, 4], [9, 5, 6])])
    buffer = cls(config_from_minari(NAME, num_envs=2, extras={"cost": SCALAR}))
    fill_from_minari(buffer, NAME)
    assert outline(buffer) == [(0, 0, [0, 1, 2]), (0, 0, [0, 1, 2]), (1, 0, [0, 1, 2])]
    assert [each.extras["cost"].tolist() for each in buffer.episodes()] == [[1, 2], [5, 6], [3, 4]]
    assert all(each.terminated for each in buffer.episodes())


def test_a_filtered_dataset(cls):
    dataset = to_minari(mixed(cls, stack={"size": 2}), NAME)
    part = dataset.filter_episodes(lambda episode: episode.observations[0] == 103)
    buffer = cls(config_from_minari(part, stack={"size": 2}))
    fill_from_minari(buffer, part)
    assert (buffer.config.capacity, buffer.get([1]).obs.tolist()) == (3, [[102, 103]])


@pytest.mark.parametrize("held", [0, 10**6], ids=["read twice", "held"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"observations": np.array([0, 1])}, "observations has shape"),
        ({"rewards": [0, float("nan")]}, "rewards holds nan"),
        ({"terminations": [True, True]}, "goes on after a terminated"),
    ],
)
def test_one_bad_episode_stores_none(cls, monkeypatch, held, fault, message):
    monkeypatch.setattr(importing, "_HELD_BYTES", held)
    foreign([{}, fault])
    buffer = walk(cls(config()), 0, 2)
    with refused(buffer, InputError, f"Episode 1 of {NAME}: .*{message}"):
        fill_from_minari(buffer, NAME)


def test_datasets_that_cannot_fill_this_buffer(root):
    buffer = ReferenceBuffer(config(stack={"size": 2}))
    with refused(buffer, InputError, "no local dataset"):
        fill_from_minari(buffer, NAME)
    to_minari(mixed(ReferenceBuffer), NAME)
    with refused(buffer, InputError, "need 1 earlier frames"):
        fill_from_minari(buffer, NAME)
    with pytest.raises(InputError, match="infos lacks 'cost'"):
        fill_from_minari(ReferenceBuffer(config(extras={"cost": SCALAR})), NAME)
    (root / NAME / "data" / "main_data.hdf5").write_bytes(b"damaged")
    with refused(buffer, InputError, "cannot be read"):
        fill_from_minari(buffer, NAME)
