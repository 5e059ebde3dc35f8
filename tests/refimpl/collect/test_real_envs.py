from collections import Counter

import numpy as np
import pytest

import replayspec
from replayspec import BufferConfig, Collector, ReferenceBuffer
from replayspec.spec.errors import ConfigError
from tests.refimpl.collect.envs import MODES, gym, rows, started

POLICIES = {
    "CartPole-v1": lambda obs: (obs[:, 0] > 0).astype(int),
    "Pendulum-v1": lambda obs: np.sin(obs[:, 2:].astype(np.float64)),
}


@pytest.fixture(params=["ReferenceBuffer", "Buffer"])
def backend(request):
    if request.param == "Buffer":
        pytest.importorskip("numba")
    return getattr(replayspec, request.param)


def make(name):
    return gym.make(name, max_episode_steps=12)


def played_alone(name, seed, steps):
    env, played = make(name), []
    obs, _ = env.reset(seed=seed)
    for _ in range(steps):
        action = POLICIES[name](obs[None]).astype(env.action_space.dtype)[0]
        after, reward, *flags, _ = env.step(action)
        played.append([obs.tolist(), action.tolist(), np.float32(reward), after.tolist(), *flags])
        obs = env.reset()[0] if any(flags) else after
    return played


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("mode", [*MODES, None])
def test_every_mode_stores_what_each_env_does_alone(name, mode, backend):
    makers = [lambda: make(name)] * 3
    env = gym.vector.SyncVectorEnv(makers, copy=False, autoreset_mode=mode) if mode else make(name)
    collector, buffer = started(env, POLICIES[name], backend)
    steps = collector.collect(n_step=70).n_steps + collector.collect(n_episode=4).n_steps
    assert len(buffer) == steps
    for index in range(buffer.config.num_envs):
        stored = rows(buffer, index)
        assert len(stored) > 24
        assert stored == played_alone(name, index, len(stored))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("mode", MODES)
def test_envs_in_other_processes_store_the_same(mode):
    env = gym.vector.AsyncVectorEnv([lambda: make("CartPole-v1")] * 2, autoreset_mode=mode)
    collector, buffer = started(env, POLICIES["CartPole-v1"])
    with collector:
        collector.collect(n_episode=5)
    assert rows(buffer, 1) == played_alone("CartPole-v1", 1, len(rows(buffer, 1)))


@pytest.mark.parametrize("name", POLICIES)
def test_the_obvious_loop_stores_the_same_rows(name, backend):
    env, policy = gym.make_vec(name, 3, max_episode_steps=12), POLICIES[name]
    by_hand = backend(BufferConfig.from_env(env, capacity=3000))
    obs, _ = env.reset(seed=0)
    for _ in range(50):
        action = policy(obs).astype(env.action_space.dtype)
        next_obs, reward, terminated, truncated, _ = env.step(action)
        by_hand.add(obs, action, reward, next_obs, terminated, truncated)
        obs = next_obs
    collector, buffer = started(gym.make_vec(name, 3, max_episode_steps=12), policy, backend)
    collector.collect(n_step=len(by_hand))
    assert len(by_hand) < 150
    assert [rows(buffer, env) for env in range(3)] == [rows(by_hand, env) for env in range(3)]


def assert_stacks_are_what_was_seen(env, steps, backend=ReferenceBuffer, **config):
    """Each env's stored obs and next_obs are the policy's inputs, in order."""
    seen = []

    def policy(obs):
        seen.append(obs)
        return np.full(len(obs), len(seen) % 2)

    collector, buffer = started(env, policy, backend, config)
    assert collector.collect(n_step=steps).n_episodes >= 2
    stacks = Counter(stack.tobytes() for obs in seen for stack in obs)
    stored, finals = Counter(), Counter()
    for episode in buffer.episodes():
        first = 1 + episode.env + buffer.config.num_envs * stored[episode.env]
        batch = buffer.get(first + buffer.config.num_envs * np.arange(len(episode)))
        assert (batch.episode_id == episode.id).all()
        stored[episode.env] += len(episode)
        assert batch.obs.shape[1:] == seen[0].shape[1:]
        stacks.subtract(stack.tobytes() for stack in batch.obs)
        finals[batch.next_obs[-1].tobytes()] += episode.done
    # Only under NextStep is the policy shown more: each final stack, for an action that is ignored.
    assert not -stacks
    assert +stacks <= finals
    return buffer


@pytest.mark.parametrize("pad", ["zeros", "repeat"])
@pytest.mark.parametrize("mode", MODES)
def test_the_policy_is_given_the_stacks_that_the_buffer_returns(mode, pad):
    env = gym.vector.SyncVectorEnv([lambda: make("CartPole-v1")] * 2, autoreset_mode=mode)
    assert_stacks_are_what_was_seen(env, 60, stack={"size": 4, "pad": pad})


@pytest.mark.parametrize("padding", ["zero", "reset"])
def test_a_wrappers_stacks_are_stored_as_frames(padding):
    env = gym.wrappers.FrameStackObservation(make("CartPole-v1"), 3, padding_type=padding)
    assert assert_stacks_are_what_was_seen(env, 40, stack={"size": 3}).config.obs.shape == (4,)


def pong(**options):
    ale = pytest.importorskip("ale_py.vector_env")
    return ale.AtariVectorEnv("pong", 2, max_num_frames_per_episode=120, num_threads=1, **options)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_stored_stack_of_pong_is_what_the_policy_saw(mode, backend):
    env = pong(autoreset_mode=mode)
    buffer = assert_stacks_are_what_was_seen(env, 140, backend, stack={"size": 4})
    episode = buffer.episodes()[0]
    assert episode.observations.shape == (31, 84, 84)
    assert len(np.unique(episode.observations, axis=0)) > 10


def test_pong_ends_on_the_same_frame_in_both_modes():
    def first_episode(mode):
        env = pong(autoreset_mode=mode)
        collector, buffer = started(env, lambda obs: [2, 3], config={"stack": {"size": 4}})
        collector.collect(n_episode=2)
        return buffer.episodes()[0].observations

    np.testing.assert_array_equal(first_episode("NextStep"), first_episode("SameStep"))


def test_without_a_stack_option_pongs_stacks_are_stored_whole():
    assert assert_stacks_are_what_was_seen(pong(), 70).config.obs.shape == (4, 84, 84)


def test_what_ale_cannot_supply_is_refused():
    frames = {
        "obs": {"shape": [84, 84], "dtype": "uint8"},
        "action": {"shape": [], "dtype": "int64"},
    }
    repeating = ReferenceBuffer(BufferConfig(capacity=9, num_envs=2, stack={"size": 4}, **frames))
    with pytest.raises(ConfigError, match=r"Set stack\.pad to the env's padding"):
        Collector(pong(), None, repeating).reset_env()
    with pytest.raises(ConfigError, match="loses the info"):
        Collector(pong(autoreset_mode="SameStep"), None, info_keys=["lives"])
    with pytest.raises(ConfigError, match="batch_size"):
        Collector(pong(batch_size=1), None)
