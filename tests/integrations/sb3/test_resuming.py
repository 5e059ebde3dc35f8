"""A second `learn()`, and models and buffers that were saved and loaded."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

from replayspec.spec.errors import ConfigError, InputError

from tests.integrations.sb3.support import (  # isort: skip  It skips this file without SB3.
    GoalWalk,
    Walk,
    assert_same_rows,
    drawn,
    her_model,
    lengths_of,
    model_of,
    sb3,
    walks,
)

from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.vec_env import VecFrameStack

N_STEP = {"n_steps": 3}
SEEDED = {**N_STEP, "seed": 1}


@pytest.fixture(params=[1, 3], ids=["frames", "stacks"])
def make_env(request):
    return lambda *lengths, **options: VecFrameStack(walks(*lengths, **options), request.param)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "buffer.pkl"


def assert_real(model):
    """Each stack shows one episode's consecutive frames, and each return its rewards."""
    batch = drawn(model)
    for stacks in (batch.observations, batch.next_observations):
        frames = stacks.reshape(len(stacks), -1, 3)
        wanted = frames[:, -1:] - np.outer(np.arange(frames.shape[1])[::-1], [0, 0, 1])
        np.testing.assert_equal(frames, wanted * (wanted[..., 2:] >= 0))
    first, last = batch.observations[:, -3:], batch.next_observations[:, -3:]
    np.testing.assert_equal(first[:, :2], last[:, :2])
    times = first[:, 2:] + [1, 2, 3]
    returns = (times * (times <= last[:, 2:])) @ model.gamma ** np.arange(3)
    np.testing.assert_allclose(batch.rewards[:, 0], returns, rtol=1e-5)


@pytest.mark.parametrize(("reset", "lengths"), [(True, [4, 4]), (False, [8])])
def test_a_second_learn_starts_a_new_episode_only_if_it_resets(make_env, reset, lengths):
    model = model_of(make_env(20), options=N_STEP).learn(4).learn(4, reset_num_timesteps=reset)
    assert lengths_of(model) == lengths
    assert_real(model)
    assert not drawn(model).dones.any()


def test_a_reset_is_noticed_even_if_the_observation_stays_the_same(make_env):
    class Dark(Walk):
        def show(self, space):
            return np.zeros(3, np.float32)

    assert lengths_of(model_of(make_env(20, kind=Dark)).learn(4).learn(3)) == [4, 3]


@pytest.mark.parametrize("reloaded", [False, True])
def test_the_false_row_after_a_callback_stopped_training_is_left_out(make_env, path, reloaded):
    model = model_of(make_env(20, 6), options=N_STEP)
    model.learn(100, ConvertCallback(lambda *_: model.num_timesteps < 10))
    if reloaded:
        model.save_replay_buffer(path)
        model.load_replay_buffer(path)
    model.learn(10, reset_num_timesteps=False)
    assert lengths_of(model) == [4, 4, 4, 4]
    assert_real(model)


def test_a_new_buffer_takes_up_an_episode_in_its_middle(make_env, tmp_path):
    env = make_env(20, 4)
    model_of(env, options=N_STEP).learn(8).save(tmp_path / "model")
    model = sb3.DQN.load(tmp_path / "model", env, force_reset=False)
    assert lengths_of(model.learn(6, reset_num_timesteps=False)) == [3, 3]
    assert_real(model)


@pytest.mark.parametrize("n_steps", [1, 3])
def test_unordered_demonstrations_come_back_as_they_were_given(make_env, n_steps):
    teacher = model_of(make_env(30), None).learn(20)
    model = model_of(make_env(30), options={"n_steps": n_steps})
    source = teacher.replay_buffer
    for row in reversed(range(20)):
        parts = (source.observations, source.next_observations, source.actions, source.rewards)
        infos = [{"TimeLimit.truncated": source.timeouts[row, 0]}]
        model.replay_buffer.add(*(part[row] for part in parts), source.dones[row], infos)
    assert_same_rows(model, teacher)


@pytest.mark.parametrize(("reset", "lengths"), [(True, [4, 4]), (False, [8])])
def test_a_loaded_buffer_draws_the_same_and_goes_on(make_env, path, reset, lengths):
    model = model_of(make_env(20), options=SEEDED).learn(4)
    model.save_replay_buffer(path)
    expected = drawn(model)
    model.load_replay_buffer(path)
    np.testing.assert_equal(tuple(drawn(model)), tuple(expected))
    assert lengths_of(model.learn(4, reset_num_timesteps=reset)) == lengths
    assert_real(model)


@pytest.mark.parametrize("by_pickle", [True, False])
def test_loaded_steps_are_sampled_as_the_new_model_asks(make_env, path, by_pickle):
    old = model_of(make_env(7, 4), gamma=0.9).learn(30)
    model = model_of(make_env(7, 4), options=N_STEP, gamma=0.5, buffer_size=4)
    if by_pickle:
        old.save_replay_buffer(path)
        model.load_replay_buffer(path)
    else:
        old.replay_buffer.save(path)
        model.replay_buffer.restore(path)
    assert model.replay_buffer.size() == 15
    assert_same_rows(model, model_of(make_env(7, 4), None, n_steps=3, gamma=0.5).learn(30))
    assert_real(model.learn(10))


@pytest.mark.parametrize(("saved", "wanted"), [(1, 3), (3, 1)])
def test_a_model_that_had_sb3s_own_buffer_decides_too(path, saved, wanted):
    model_of(walks(), options={"n_steps": saved}).learn(10).save_replay_buffer(path)
    model, expected = (model_of(walks(), None, n_steps=wanted, gamma=0.5) for _ in range(2))
    model.load_replay_buffer(path)
    assert_same_rows(model, expected.learn(10))


def test_restore_gives_the_same_draws(path):
    old, model = her_model(options=SEEDED).learn(12), her_model(options=SEEDED, seed=1)
    old.replay_buffer.save(path)
    model.replay_buffer.restore(path)
    np.testing.assert_equal(tuple(drawn(model)), tuple(drawn(old)))


@pytest.mark.parametrize(("truncate", "lengths"), [(True, [4, 4]), (False, [8])])
def test_her_is_saved_without_its_env_and_gets_the_models(path, truncate, lengths):
    model = her_model(20).learn(4)
    model.env.envs[0].unpicklable = lambda: None
    model.save_replay_buffer(path)
    with pytest.raises(ConfigError, match="set_env"):
        pickle.loads(path.read_bytes()).sample(1)
    model.load_replay_buffer(path, truncate_last_traj=truncate)
    assert lengths_of(model.learn(4, reset_num_timesteps=False)) == lengths
    assert drawn(model).rewards.max() == 10


def test_loaded_her_steps_get_the_new_models_options(path):
    her_model().learn(10).save_replay_buffer(path)
    options = {"goal_selection_strategy": "final", "n_sampled_goal": 1, "relabel_terminated": True}
    model = her_model(options=options)
    model.load_replay_buffer(path)
    assert_same_rows(model, her_model(options=options).learn(10))


def test_a_file_that_does_not_fit_the_model_is_refused_and_changes_nothing(path):
    model_of(walks(kind=GoalWalk)).learn(5).save_replay_buffer(path)
    for model, cause in ((her_model(), "holds an SB3Buffer"), (model_of(walks()), "obs is")):
        with pytest.raises(ConfigError, match=cause):
            model.learn(3).load_replay_buffer(path)
        assert lengths_of(model) == [3]
    model_of(walks(5, 5)).learn(4).replay_buffer.save(path)
    with pytest.raises(ConfigError, match="num_envs is 2"):
        model.replay_buffer.restore(path)
    model_of(walks(5, 5)).learn(4).save_replay_buffer(path)
    model.load_replay_buffer(path)
    with pytest.raises(InputError, match="built for 2 envs"):
        model.learn(1)


def test_a_model_loads_without_an_env_however_large_its_buffer(tmp_path):
    env = VecFrameStack(walks(), 4)
    model = model_of(env)
    model.save(tmp_path / "model")
    huge = sb3.DQN.load(tmp_path / "model", buffer_size=10**13)
    assert huge.predict(model.env.reset())[0].shape == (1,)
    later = sb3.DQN.load(tmp_path / "model")
    later.set_env(env)
    assert later.learn(3).replay_buffer.buffer.config.stack.size == 4


def test_a_buffer_outlives_its_model_and_copies_stand_alone():
    model = model_of(walks(), options=SEEDED).learn(8)
    buffer, twin, alive = (
        model.replay_buffer,
        copy.deepcopy(model.replay_buffer),
        weakref.ref(model),
    )
    del model
    gc.collect()
    assert alive() is None
    assert buffer.sample(9).rewards.tolist() == twin.sample(9).rewards.tolist()
    buffer.reset()
    assert (buffer.size(), buffer.pos, twin.size()) == (0, 0, 8)
