"""`SB3HerBuffer` in a real algorithm."""

import numpy as np
import pytest

from tests.integrations.sb3.support import (  # isort: skip  It skips this file without SB3.
    GoalWalk,
    SB3HerBuffer,
    assert_same_rows,
    drawn,
    her_model,
    model_of,
    sb3,
    walks,
)

from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from stable_baselines3.her import GoalSelectionStrategy


@pytest.mark.parametrize("strategy", ["future", "Final", GoalSelectionStrategy.EPISODE])
@pytest.mark.parametrize(
    "wrap",
    [lambda env: env, lambda env: VecFrameStack(env, 2), lambda env: VecNormalize(env)],
    ids=["bare", "stacked", "normalized"],
)
def test_whole_episodes_give_the_rows_of_sb3s_her(strategy, wrap):
    options = {"goal_selection_strategy": strategy, "n_sampled_goal": 2}
    ours, theirs = (
        model_of(wrap(walks(2, 3, kind=GoalWalk)), cls, options).learn(12)
        for cls in (SB3HerBuffer, sb3.HerReplayBuffer)
    )
    assert_same_rows(ours, theirs)


def test_discrete_goals_reach_the_env_as_in_sb3():
    def make_env():
        return BitFlippingEnv(3, discrete_obs_space=True, max_steps=1)

    pair = (model_of(make_env(), cls).learn(9) for cls in (SB3HerBuffer, sb3.HerReplayBuffer))
    assert_same_rows(*pair)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("ends", [False, True])
def test_every_reward_of_an_n_step_return_is_for_the_new_goal(normalized, ends):
    def wrap(env):
        return VecNormalize(env, norm_obs=False, clip_reward=1.2) if normalized else env

    options = {"n_steps": 3, "n_sampled_goal": 3, "relabel_terminated": ends}
    model = her_model(6, 6, options=options, wrap=wrap, gamma=0.5).learn(24)
    batch = drawn(model)
    t, goal = batch.observations["observation"][:, 2], batch.observations["desired_goal"][:, 2]
    is_new = goal != 99
    assert is_new.mean() == pytest.approx(0.75, abs=0.04)

    stop = np.minimum(t + 3, np.where(is_new & ends, goal, 6))
    times = t[:, None] + [1, 2, 3]
    rewards = np.where(is_new[:, None], 10 - abs(goal[:, None] - times), times)
    if normalized:
        rewards = model.env.normalize_reward(rewards)
        assert rewards.min() < rewards.max() == np.float32(1.2)
    wanted = (rewards * (times <= stop[:, None])) @ [1, 0.5, 0.25]
    np.testing.assert_allclose(batch.rewards[:, 0], wanted, rtol=1e-5)
    assert (batch.next_observations["observation"][:, 2] == stop).all()
    as_stored = (stop == 6) & (batch.observations["observation"][:, 1] == 0)
    assert (batch.dones[:, 0] == np.where(is_new & ends, stop == goal, as_stored)).all()
