from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from replayspec import Episode, add_bootstrap_step, drop_last_steps, gae, remove_bootstrap_step
from replayspec.spec.errors import InputError
from tests.refimpl.padding.episodes import contents, episode, episode_lists, scribble, seeded


def test_the_step_repeats_everything_but_the_reward():
    [padded], _ = add_bootstrap_step([episode(2)])
    assert padded.observations["camera"]["pixels"][:, 0].tolist() == [0, 1, 2, 2]
    assert padded.actions.tolist() == [1, 2, 2]
    assert padded.extras["note"].tolist() == ["0", "1", "1"]
    assert padded.rewards.tolist() == np.float32([0.1, 1.1, 0]).tolist()


@pytest.mark.parametrize(
    ("before", "after"), [((0, 0), (0, 1)), ((0, 1), (0, 1)), ((1, 0), (1, 0)), ((1, 1), (1, 1))]
)
def test_only_an_open_episode_becomes_truncated(before, after):
    [padded], was = add_bootstrap_step([episode(1, terminated=before[0], truncated=before[1])])
    assert ((padded.terminated, padded.truncated), was) == (after, [before[1]])


@seeded
@given(episode_lists(shortest=0))
def test_removing_the_step_restores_the_originals_and_shares_nothing(episodes):
    before = contents(episodes)
    padded, was_truncated = add_bootstrap_step(iter(episodes))
    restored = remove_bootstrap_step(padded, was_truncated)
    for each in padded:
        scribble(vars(each))
    assert contents(restored) == contents(episodes) == before


def test_lists_and_infos_are_taken_as_arrays():
    infos = [{"lives": 3}, {"lives": 2}]
    given = Episode(observations=[0, 1, 2], actions=[5, 6], rewards=[1, 2], extras={"info": infos})
    [padded], _ = add_bootstrap_step([given])
    assert padded.extras["info"].tolist() == [*infos, {"lives": 2}]
    assert given.rewards == [1, 2]


def test_no_episodes_give_none():
    assert add_bootstrap_step([]) == ([], [])
    assert remove_bootstrap_step([], []) == []


def test_the_last_entries_are_dropped():
    steps = np.array([0, 1, 2, 3, 4, 0, 1, 2])
    assert drop_last_steps([5, 3], steps).tolist() == [0, 1, 2, 3, 0, 1]
    wide, nested = drop_last_steps([1, 2], np.ones((3, 4, 2), np.int8), {"a": [7, 8, 9]})
    assert (wide.shape, wide.dtype, nested["a"].tolist()) == ((1, 4, 2), np.int8, [8])
    assert drop_last_steps([], np.zeros((0, 2))).shape == (0, 2)


def test_the_helpers_compose_into_value_targets():
    def played(observations, rewards, **flags):
        return Episode(observations=observations, actions=rewards, rewards=rewards, **flags)

    episodes = [
        played([0.0, 0.95, 7.0], [0.0, 1.0], terminated=True),
        played([0.0, 1.0], [0.0], truncated=True),
        played([0.0, 2.0], [0.0]),
    ]
    padded, _ = add_bootstrap_step(episodes)
    values = np.concatenate([each.observations[:-1] for each in padded])
    now, later = drop_last_steps([len(each) for each in padded], values, np.roll(values, -1))
    flags = [0, 1, 0, 0], [0, 0, 1, 0]
    _, targets = gae([0, 1, 0, 0], now, later, *flags, gamma=0.99, lam=0, lengths=[2, 1, 1])
    np.testing.assert_allclose(targets, [0.9405, 1, 0.99, 1.98], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: add_bootstrap_step(episode(2)), "list of Episodes, not Episode"),
        (lambda: add_bootstrap_step([episode(1), {}]), r"episodes\[1\] must be an Episode"),
        (
            lambda: add_bootstrap_step([replace(episode(2), observations=np.zeros(2))]),
            r"episodes\[0\]\.observations has shape \(2,\), but must lead with 3",
        ),
        (lambda: remove_bootstrap_step([episode(2, truncated=True)], []), "one flag for each of 1"),
        (lambda: remove_bootstrap_step([episode(2)], [False]), "no bootstrap step"),
        (lambda: drop_last_steps([2, 2], np.zeros(4), np.zeros(5)), r"arrays\[1\].*add up to 4"),
        (lambda: drop_last_steps([0, 2], np.zeros(2)), "lengths holds 0"),
        (lambda: drop_last_steps([1.5, 0.5], np.zeros(2)), "must hold integers"),
        (lambda: drop_last_steps([2]), "at least one array"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
