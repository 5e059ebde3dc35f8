"""Breakout, where a lost life may be flagged with a reset or without one."""

from functools import cache

import numpy as np
import pytest

from replayspec import BufferConfig, Collector, ReferenceBuffer
from replayspec.spec.errors import EpisodeEndError
from tests.runtime.ends import loops

ale = pytest.importorskip("ale_py.vector_env")
LIVES = {"ignored": {}, "flagged": {"life_loss_info": True}, "reset": {"episodic_life": True}}
FIRE, CALLS = np.ones(1, int), 270
"""This loses a life every 24 steps, so the calls hold two games of five lives."""
STACKS = {"whole": {}, "frames": {"stack": {"size": 4}}}


def breakout(lives, mode):
    small = {"img_height": 21, "img_width": 21, "num_threads": 1}
    return ale.AtariVectorEnv(
        "breakout", 1, noop_max=0, autoreset_mode=mode, **small, **LIVES[lives]
    )


@cache
def played(lives, mode):
    """The env, its calls, and by ALE's own frame counter its true steps."""
    env, tape, truth = breakout(lives, mode), [], []
    obs, info = env.reset(seed=0)
    for _ in range(CALLS):
        frame = info["episode_frame_number"]
        returned, reward, *flags, info = env.step(FIRE)
        was_reset = info["episode_frame_number"] < frame
        real = ~was_reset | (mode == "SameStep")
        final = info["final_obs"] if mode == "SameStep" and was_reset else returned
        tape.append(loops.Call(obs, FIRE, reward, returned, *flags, final, real))
        truth += [(obs[0, -1].tobytes(), final[0, -1].tobytes(), flags[0][0])] * real.item()
        obs = returned
    return env, tape, truth


def newest_frames(buffer):
    rows = buffer.get(buffer.step_ids(0))
    frames = ([stack[-1].tobytes() for stack in part] for part in (rows.obs, rows.next_obs))
    return list(zip(*frames, rows.terminated, strict=True))


@pytest.mark.parametrize("stacks", STACKS)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("lives", LIVES)
def test_a_loop_stores_every_true_step(cls, lives, mode, stacks):
    env, tape, truth = played(lives, mode)
    buffer = cls(BufferConfig.from_env(env, CALLS, **STACKS[stacks]))
    for number, call in enumerate(tape):
        loops.with_finals(buffer, call, number)
    assert newest_frames(buffer) == truth


@pytest.mark.parametrize("stacks", STACKS)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("lives", ["flagged", "reset"])
def test_the_collector_stores_every_true_step(lives, mode, stacks):
    (_, _, truth), env, seen = played(lives, mode), breakout(lives, mode), []
    buffer = ReferenceBuffer(BufferConfig.from_env(env, CALLS, **STACKS[stacks]))
    collector = Collector(env, lambda obs: seen.append(obs[0].tobytes()) or FIRE, buffer)
    collector.reset_env(seed=0)
    stats = collector.collect(n_step=len(truth))
    assert newest_frames(buffer) == truth
    assert stats.n_episodes == sum(terminated for *_, terminated in truth) >= 10
    assert {stack.tobytes() for stack in buffer.get(buffer.step_ids(0)).obs} <= set(seen)


def test_lost_lives_are_not_refused_under_a_config_without_a_mode(cls):
    env, tape, truth = played("flagged", "SameStep")
    buffer = cls(BufferConfig.from_env(env, CALLS, autoreset=None))
    for number, call in enumerate(tape):
        loops.with_finals(buffer, call, number)
    assert newest_frames(buffer) == truth


@pytest.mark.parametrize("stacks", STACKS)
def test_reset_only_rows_are_refused_under_a_config_without_a_mode(cls, stacks):
    env, tape, _ = played("reset", "NextStep")
    buffer = cls(BufferConfig.from_env(env, CALLS, autoreset=None, **STACKS[stacks]))
    with pytest.raises(EpisodeEndError, match='autoreset="next_step"'):
        [loops.obvious(buffer, call, 0) for call in tape]
