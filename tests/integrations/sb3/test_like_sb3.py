"""The drop-in beside SB3's own buffers, each filled by a real algorithm."""

import numpy as np
import pytest

from tests.integrations.sb3.support import (  # isort: skip  It skips this file without SB3.
    IMAGE,
    PLACE,
    SB3Buffer,
    Walk,
    assert_same_rows,
    drawn,
    her_model,
    model_of,
    sb3,
    spaces,
    walks,
)

from gymnasium.wrappers import FrameStackObservation
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

pytestmark = pytest.mark.filterwarnings("ignore:`n_steps")
OBSERVATIONS = {
    "box": PLACE,
    "float64": spaces.Box(0, 1000, (3,), np.float64),
    "image": IMAGE,
    "discrete": spaces.Discrete(300),
    "multi-discrete": spaces.MultiDiscrete([50, 50, 50]),
    "dict": spaces.Dict(place=PLACE, image=IMAGE, cell=spaces.Discrete(7)),
}


def twins(make_env, steps=40, options=None, **settings):
    """Our buffer and SB3's choice after the same steps, both full."""
    settings = {"buffer_size": 30, **settings}
    ours = model_of(make_env(), SB3Buffer, options, **settings).learn(steps)
    return ours, model_of(make_env(), None, **settings).learn(steps)


@pytest.mark.parametrize("lengths", [[4], [3, 7, 1]], ids=["1 env", "3 envs"])
@pytest.mark.parametrize("space", OBSERVATIONS.values(), ids=OBSERVATIONS)
def test_rows_shapes_and_dtypes_are_sb3s(space, lengths):
    ours, theirs = twins(lambda: walks(*lengths, space=space))
    assert_same_rows(ours, theirs)
    for name in ("pos", "full", "buffer_size", "n_envs", "obs_shape", "action_dim"):
        assert getattr(ours.replay_buffer, name) == getattr(theirs.replay_buffer, name)
    assert ours.replay_buffer.size() == theirs.replay_buffer.size()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_continuous_actions_are_sb3s(dtype):
    actions = spaces.Box(-2, 2, (2,), dtype)
    assert_same_rows(*twins(lambda: walks(3, 4, action_space=actions), algorithm=sb3.TD3))


def test_n_steps_and_gamma_come_from_the_algorithm():
    assert_same_rows(*twins(lambda: walks(2, 7), n_steps=3, gamma=0.5))


def test_time_limits_can_count_as_terminations():
    options = {"handle_timeout_termination": False}
    ours, theirs = (model_of(walks(), cls, options).learn(20) for cls in (SB3Buffer, ReplayBuffer))
    assert_same_rows(ours, theirs)
    batch = drawn(ours)
    assert (batch.dones[:, 0] == (batch.next_observations[:, 2] == 5)).all()


@pytest.mark.parametrize("n_steps", [1, 3, 50])
def test_vec_normalize_clips_each_reward_of_a_return(n_steps):
    def make_env():
        return VecNormalize(walks(2, 7), clip_reward=0.5, clip_obs=1.5)

    ours, theirs = twins(make_env, n_steps=n_steps, gamma=0.9)
    assert_same_rows(ours, theirs)
    assert (drawn(ours).rewards.max() > 0.5) == (n_steps > 1)


@pytest.mark.parametrize("space", [IMAGE, spaces.Dict(a=spaces.Box(0, 255, (7,), np.int64))])
def test_vec_normalize_leaves_integer_final_observations_exact(space):
    model = model_of(VecNormalize(walks(4, space=space))).learn(24)
    env = Walk(length=4, space=space)
    for env.episode, episode in enumerate(model.replay_buffer.buffer.episodes()):
        env.t = 4
        final = episode.observations
        final = {"a": final["a"][-1]} if isinstance(final, dict) else final[-1]
        np.testing.assert_equal(final, env.show(space))


class Doubled(VecEnvWrapper):
    """Weights a stack's entries by their place, so that it is no longer a stack of frames."""

    def reset(self):
        return self.venv.reset() * np.arange(9, dtype=np.float32)

    def step_wait(self):
        obs, *rest = self.venv.step_wait()
        return obs * np.arange(9, dtype=np.float32), *rest


def gymnasium_stacks(padding):
    return DummyVecEnv([lambda: FrameStackObservation(Walk(), 3, padding_type=padding)])


PLANES = spaces.Box(0, 255, (2, 8, 9), np.uint8)
TALL = spaces.Box(0, 255, (8, 9, 2), np.uint8)
STACKED = {
    "vectors": (lambda: VecMonitor(VecFrameStack(walks(1, 7), 3)), "auto", (3,)),
    "transposed images": (lambda: VecFrameStack(walks(2, 7, space=TALL), 3), "auto", (2, 8, 9)),
    "channels first": (lambda: VecFrameStack(walks(2, 7, space=PLANES), 3), "auto", (2, 8, 9)),
    "rows": (lambda: VecFrameStack(walks(7, space=IMAGE), 2, "first"), "auto", (3, 6, 5)),
    "matrices": (lambda: VecFrameStack(walks(7, space=spaces.Box(0, 255, (2, 4))), 3), 3, (2, 4)),
    "normalized": (lambda: VecNormalize(VecFrameStack(walks(2, 7), 3), clip_obs=1e6), "auto", (3,)),
    "unknown wrapper": (lambda: Doubled(VecFrameStack(walks(), 3)), "auto", (9,)),
    "turned off": (lambda: VecFrameStack(walks(), 3), None, (9,)),
    "gymnasium": (lambda: gymnasium_stacks("reset"), {"size": 3, "pad": "repeat"}, (1, 3)),
    "other padding": (lambda: gymnasium_stacks("reset"), 3, (1, 3)),
}


@pytest.mark.parametrize(("make_env", "stack", "frame"), STACKED.values(), ids=STACKED)
def test_frames_are_stored_once_and_stacks_come_back_as_in_sb3(make_env, stack, frame):
    ours, theirs = twins(make_env, options={"stack": stack}, n_steps=2)
    assert ours.replay_buffer.buffer.config.obs.shape == frame
    assert_same_rows(ours, theirs)


@pytest.mark.parametrize(
    ("stack", "place"), [("auto", (3,)), ({"size": 2, "keys": ["image"]}, (6,))]
)
def test_each_field_of_a_dict_has_its_own_stack_axis(stack, place):
    space = spaces.Dict(place=PLACE, image=TALL)
    ours, theirs = twins(lambda: VecFrameStack(walks(2, 7, space=space), 2), 40, {"stack": stack})
    layout = ours.replay_buffer.buffer.config.obs
    assert (layout["image"].shape, layout["place"].shape) == ((2, 8, 9), place)
    assert_same_rows(ours, theirs)


@pytest.mark.parametrize("algorithm", [sb3.DQN, sb3.SAC, sb3.TD3])
@pytest.mark.parametrize("her", [False, True], ids=["plain", "HER"])
def test_each_learner_trains_and_a_seed_repeats_the_run(algorithm, her):
    def weights(seed):
        settings = {"algorithm": algorithm, "learning_starts": 8, "batch_size": 8, "seed": 0}
        options = {"n_steps": 3, "seed": seed}
        actions = None if algorithm is sb3.DQN else spaces.Box(-1, 1, (2,))
        if her:
            model = her_model(3, 4, options=options, action_space=actions, **settings)
        else:
            model = model_of(walks(3, 4, action_space=actions), options=options, **settings)
        return model.learn(16).policy.parameters_to_vector().tolist()

    assert weights(None) == weights(None) != weights(1)
