import math

import numpy as np
import pytest

from replayspec import Collector, CollectStats
from replayspec.spec.errors import CollectorStateError, InputError
from tests.refimpl.collect.envs import MODES, Corridor, corridors, follow, started


@pytest.mark.parametrize("mode", MODES)
def test_n_step_counts_real_steps_and_overshoots_by_less_than_a_round(mode):
    collector, buffer = started(corridors(1, 1, 4, mode=mode))
    for n_step in 1, 2, 3, 10, 11:
        before = len(buffer)
        stats = collector.collect(n_step=n_step)
        assert n_step <= stats.n_steps == len(buffer) - before < n_step + 3


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("warm_up", [0, 1, 4, 7])
@pytest.mark.parametrize(("n", "lengths"), [(1, [7]), (3, [1, 2, 7]), (5, [1, 1, 2, 7, 7])])
def test_n_episode_reports_a_fixed_share_of_each_env(mode, warm_up, n, lengths):
    collector, buffer = started(corridors(7, 1, 2, mode=mode))
    if warm_up:
        collector.collect(n_step=warm_up)
    before = len(buffer)
    stats = collector.collect(n_episode=n)
    assert sorted(stats.lengths) == lengths
    assert stats.returns.tolist() == [length * (length + 1) / 2 for length in stats.lengths]
    assert stats.n_steps == len(buffer) - before


def test_n_episode_leaves_out_the_episode_under_way():
    collector, _ = started(Corridor(3))
    collector.collect(n_step=1)
    assert collector.collect(n_episode=1).n_steps == 2 + 3
    assert collector.collect(n_episode=1).n_steps == 3


def test_a_reset_only_step_pays_nothing():
    from gymnasium.wrappers.vector import TransformReward

    collector, _ = started(TransformReward(corridors(2, 2), lambda reward: reward + 100))
    assert collector.collect(n_episode=4).returns.tolist() == [203] * 4


@pytest.mark.parametrize("between", ["reset_buffer", "reset_stats"])
def test_an_episode_is_reported_whole_across_calls(between):
    collector, buffer = started(Corridor(5))
    collector.collect(n_step=3)
    getattr(collector, between)()
    stats = collector.collect(n_step=2)
    assert (stats.lengths.tolist(), stats.returns.tolist()) == ([5], [15])
    expected = (2, 5) if between == "reset_buffer" else (5, 2)
    assert (len(buffer), collector.stats.n_steps) == expected


def test_totals_join_the_calls():
    collector, _ = started(Corridor(2))
    calls = [collector.collect(n_step=3), collector.collect(n_episode=2)]
    calls[0].returns[:] = -1
    total = collector.stats
    assert (total.n_steps, total.returns.tolist()) == (8, [3, 3, 3])
    assert total.seconds == sum(call.seconds for call in calls) > 0


def test_summaries_follow_from_the_facts():
    stats = CollectStats(n_steps=8, returns=np.array([1, 5]), lengths=np.array([2, 4]), seconds=2)
    assert str(stats) == "8 steps at 4 a second, 2 episodes: return 3 ± 2, length 3 ± 1"


@pytest.mark.filterwarnings("error")
def test_summaries_of_no_episodes_are_nan():
    stats = started(Corridor(9))[0].collect(n_step=1)
    summaries = stats.mean_return, stats.std_return, stats.mean_length, stats.std_length
    assert all(map(math.isnan, summaries))
    assert str(stats).endswith("no finished episode")


def test_nothing_resets_by_itself():
    first, buffer = started(Corridor(5))
    first.collect(n_step=2)
    env = Corridor(5)
    collector = Collector(env, follow, buffer)
    with pytest.raises(CollectorStateError, match="reset_before_collect=True"):
        collector.collect(n_step=1)
    assert (env.episode, len(buffer)) == (-1, 2)
    collector.collect(n_step=1, reset_before_collect=True)
    collector.collect(n_step=2)
    assert (env.episode, [len(episode) for episode in buffer.episodes()]) == (0, [2, 3])


@pytest.mark.parametrize("mode", [*MODES, None])
@pytest.mark.parametrize("steps", [2, 3])
def test_a_reset_closes_the_open_episode_and_starts_afresh(mode, steps):
    collector, buffer = started(corridors(3, mode=mode))
    collector.collect(n_step=steps)
    stats = collector.collect(n_step=3, reset_before_collect=True)
    assert [(len(each), each.done) for each in buffer.episodes()] == [
        (steps, steps == 3),
        (3, True),
    ]
    assert (stats.returns.tolist(), collector.stats.n_steps) == ([6], steps + 3)


def test_reset_does_all_three():
    collector, buffer = started(Corridor(3))
    collector.collect(n_step=4)
    collector.reset(options={"level": 2})
    assert (len(buffer), collector.stats.n_steps, collector.env.options) == (0, 0, {"level": 2})


def test_a_closed_collector_keeps_its_data_and_refuses_to_go_on():
    collector, buffer = started(Corridor(3))
    with collector:
        collector.collect(n_step=2)
    collector.close()
    assert (collector.env.closings, len(buffer), collector.stats.n_steps) == (1, 2, 2)
    for reset in False, True:
        with pytest.raises(CollectorStateError, match="closed"):
            collector.collect(n_step=1, reset_before_collect=reset)
    with pytest.raises(CollectorStateError, match="closed"):
        collector.reset()
    assert len(buffer) == 2


def test_after_the_policy_fails_collecting_goes_on():
    collector, buffer = started(Corridor(4), lambda obs: [[1 / int(2 - obs[0, 1])]])
    with pytest.raises(ZeroDivisionError):
        collector.collect(n_step=4)
    collector.policy = follow
    assert collector.collect(n_step=2).lengths.tolist() == [4]
    assert collector.stats.n_steps == len(buffer) == 4


def test_after_a_step_is_lost_a_reset_is_needed(monkeypatch):
    collector, buffer = started(Corridor(4))
    collector.collect(n_step=1)
    with monkeypatch.context() as patch:
        patch.setattr(buffer, "add", lambda *columns, **options: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            collector.collect(n_step=1)
    with pytest.raises(CollectorStateError, match="state is unknown"):
        collector.collect(n_step=1)
    assert collector.collect(n_step=4, reset_before_collect=True).lengths.tolist() == [4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either n_step or n_episode"),
        ({"n_step": 1, "n_episode": 1}, "either n_step or n_episode"),
        ({"n_step": 0}, "n_step must be at least 1"),
        ({"n_episode": 1.5}, "n_episode must be a whole number"),
    ],
)
def test_a_bad_call_resets_nothing(arguments, message):
    collector, _ = started(Corridor())
    with pytest.raises(InputError, match=message):
        collector.collect(**arguments, reset_before_collect=True)
    assert collector.env.episode == 0


def test_progress_goes_to_standard_error_only_when_asked(capsys):
    collector, _ = started(corridors(2, 2))
    collector.collect(n_step=3)
    assert capsys.readouterr() == ("", "")
    collector.collect(n_episode=3, progress=True)
    out, err = capsys.readouterr()
    assert (out, "Collecting episodes" in err, "3/3" in err) == ("", True, True)
