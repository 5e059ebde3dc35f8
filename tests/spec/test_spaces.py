import numpy as np
import pytest

from replayspec import BufferConfig, ReferenceBuffer
from replayspec.spec.errors import ConfigError, InputError
from replayspec.spec.fields import Field
from replayspec.spec.spaces import describe, layout_of, to_space

gym = pytest.importorskip("gymnasium")
spaces = gym.spaces
MODES = {"NextStep": "next_step", "SameStep": "same_step", "Disabled": "disabled"}


class Still(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space


def cartpoles(mode="NextStep", wrap=lambda env: env, kind=gym.vector.SyncVectorEnv):
    return kind([lambda: wrap(gym.make("CartPole-v1"))] * 2, autoreset_mode=mode)


def stacked(padding):
    return lambda env: gym.wrappers.FrameStackObservation(env, 3, padding_type=padding)


@pytest.mark.parametrize(
    ("space", "shape", "dtype"),
    [
        (spaces.Box(0, 255, (2, 3), np.uint8), (2, 3), "uint8"),
        (spaces.Box(0, 1, (), np.float64), (), "float64"),
        (spaces.Discrete(3, start=-1), (), "int64"),
        (spaces.MultiDiscrete([[2, 3]], dtype=np.int32), (1, 2), "int32"),
        (spaces.MultiBinary([2, 2]), (2, 2), "int8"),
    ],
)
def test_an_array_space_keeps_its_shape_and_dtype(space, shape, dtype):
    assert layout_of(space) == Field(shape=shape, dtype=dtype)


def test_values_of_nested_spaces_are_stored_and_given_back():
    pair = spaces.Tuple([spaces.Discrete(9), spaces.Dict(shape=spaces.Box(0, 1, (2,)))])
    space = spaces.Dict(pair=pair, bits=spaces.MultiBinary(3), seed=0)
    buffer = ReferenceBuffer(BufferConfig.from_env(Still(space, pair), capacity=4))
    obs = space.sample()
    buffer.add(obs, obs["pair"], 0, obs, False, False)
    back = to_space(space, buffer.sample(1)[0].obs)
    assert isinstance(back["pair"], tuple)
    np.testing.assert_equal(back, obs)


@pytest.mark.parametrize(
    ("space", "named"),
    [
        (spaces.Text(4), "Text"),
        (spaces.Sequence(spaces.Discrete(2)), "Sequence"),
        (spaces.Graph(spaces.Discrete(2), None), "Graph"),
        (spaces.OneOf([spaces.Discrete(2)]), "OneOf"),
        (spaces.Dict(), "Dict"),
        (spaces.Dict({1: spaces.Discrete(2)}), "Dict"),
        (spaces.Box(0, 1, (0,)), "Box"),
    ],
)
def test_other_spaces_are_refused_by_name_and_place(space, named):
    env = Still(spaces.Dict(mission=spaces.Tuple([space])), spaces.Discrete(2))
    with pytest.raises(ConfigError, match=rf"obs\.mission\.0 is .*{named}"):
        BufferConfig.from_env(env, capacity=4)


def test_only_a_gymnasium_env_is_read():
    with pytest.raises(InputError, match="Gymnasium Env or VectorEnv, not str"):
        BufferConfig.from_env("CartPole-v1", capacity=4)


@pytest.mark.parametrize("mode", MODES)
def test_the_autoreset_mode_is_read_through_wrappers(mode):
    env = gym.wrappers.vector.ClipReward(cartpoles(mode), 0, 1)
    config = BufferConfig.from_env(env, capacity=10)
    assert config.autoreset == MODES[mode]
    assert (config.num_envs, config.obs.shape) == (2, (4,))


def test_options_add_to_what_is_read_or_replace_it():
    small = Field(shape=(), dtype="uint8")
    config = BufferConfig.from_env(gym.make("CartPole-v1"), capacity=9, n_step=3, action=small)
    assert (config.n_step, config.action, config.autoreset) == (3, small, "none")


def test_four_numbers_are_not_taken_for_a_stack_of_four():
    for env in gym.make("CartPole-v1"), cartpoles(), gym.make_vec("CartPole-v1", 2):
        assert BufferConfig.from_env(env, capacity=9, stack={"size": 4}).obs.shape == (4,)


@pytest.mark.parametrize(("padding", "pad"), [("zero", "zeros"), ("reset", "repeat")])
def test_an_env_that_stacks_is_stored_frame_by_frame(padding, pad):
    for env in stacked(padding)(gym.make("CartPole-v1")), cartpoles(wrap=stacked(padding)):
        config = BufferConfig.from_env(env, capacity=9, stack={"size": 3})
        assert (config.obs.shape, config.stack.pad) == ((4,), pad)
        assert BufferConfig.from_env(env, capacity=9).obs.shape == (3, 4)


@pytest.mark.parametrize(
    ("wrap", "stack"),
    [
        (stacked("zero"), {"size": 2}),
        (stacked("zero"), {"size": 3, "pad": "repeat"}),
        (stacked(np.full(4, 0.1, np.float32)), {"size": 3, "pad": "zeros"}),
        (lambda env: gym.wrappers.FlattenObservation(stacked("zero")(env)), {"size": 3}),
    ],
)
def test_a_stack_unlike_the_envs_is_refused(wrap, stack):
    with pytest.raises(ConfigError, match=r"stack: the env .* 3 frames"):
        BufferConfig.from_env(wrap(gym.make("CartPole-v1")), capacity=9, stack=stack)


def test_ale_envs_do_not_confuse_each_others_mode():
    ale = pytest.importorskip("ale_py.vector_env")
    first = gym.wrappers.vector.ClipReward(ale.AtariVectorEnv("pong", 1), 0, 1)
    second = ale.AtariVectorEnv("pong", 1, autoreset_mode="SameStep")
    assert (describe(first).autoreset, describe(second).autoreset) == ("next_step", "same_step")
    config = BufferConfig.from_env(first, capacity=9, stack={"size": 4})
    assert (config.obs.shape, config.stack.pad) == ((84, 84), "zeros")


def test_an_env_made_later_does_not_change_a_wrapped_envs_mode():
    """Before 1.4, Gymnasium's vector envs share the metadata of their sub-envs' class."""
    inner = cartpoles("NextStep")
    inner.metadata = {**inner.metadata, "autoreset_mode": gym.vector.AutoresetMode.DISABLED}
    env = gym.wrappers.vector.FlattenObservation(gym.vector.VectorWrapper(inner))
    cartpoles("SameStep")
    assert BufferConfig.from_env(env, capacity=9).autoreset == "next_step"


def test_a_wrapper_can_declare_another_mode():
    env = gym.vector.VectorWrapper(cartpoles("Disabled"))
    env.metadata = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    assert BufferConfig.from_env(env, capacity=9).autoreset == "same_step"


def test_a_single_env_that_resets_itself_is_in_next_step_mode():
    env = gym.wrappers.ClipReward(gym.wrappers.Autoreset(gym.make("CartPole-v1")), 0, 1)
    assert BufferConfig.from_env(env, capacity=9).autoreset == "next_step"


def test_a_dtype_that_was_assigned_as_a_class_is_read():
    env = cartpoles()
    env.single_observation_space.dtype = np.float32
    assert BufferConfig.from_env(env, capacity=9).obs == Field(shape=(4,), dtype="float32")


def batched(base, **changes):
    """An env that steps five envs at once, and declares no mode."""
    members = {
        "num_envs": 5,
        "single_observation_space": gym.spaces.Box(0, 1, (3,)),
        "single_action_space": gym.spaces.Box(0, 1, (2,)),
        "observation_space": gym.spaces.Box(0, 1, (5, 3)),
        "action_space": gym.spaces.Box(0, 1, (5, 2)),
    }
    return type("Simulator", (base,), members | changes)()


@pytest.mark.parametrize("base", [gym.Env, gym.vector.VectorEnv])
def test_the_mode_is_never_guessed(base):
    with pytest.raises(ConfigError, match=r"does not declare its autoreset mode"):
        BufferConfig.from_env(batched(base), capacity=10)
    assert BufferConfig.from_env(batched(base), 10, autoreset="same_step").autoreset == "same_step"


def test_a_batched_env_is_read_as_many():
    env = gym.Wrapper(batched(gym.Env, metadata={"autoreset_mode": "SameStep"}))
    config = BufferConfig.from_env(env, capacity=10)
    assert (config.num_envs, config.obs.shape, config.action.shape) == (5, (3,), (2,))
    assert config.autoreset == "same_step"


def test_a_batched_env_whose_parts_are_unknown_is_refused():
    flattened = gym.wrappers.FlattenObservation(batched(gym.Env))
    for env in flattened, batched(gym.Env, single_observation_space=None):
        with pytest.raises(ConfigError, match="steps 5 envs at once"):
            BufferConfig.from_env(env, capacity=10, autoreset="none")


def test_stacks_that_are_stored_whole_are_recorded():
    config = BufferConfig.from_env(cartpoles(wrap=stacked("zero")), capacity=9)
    assert (config.env_stack.size, config.env_stack.pad) == (3, "zeros")
    assert config.holds_env_stacks
    assert not config.replace(obs={"shape": [4], "dtype": "float32"}).holds_env_stacks
