import numpy as np
import pytest

from replayspec import BufferConfig, Collector, Profile
from replayspec.spec.errors import ConfigError, InputError
from tests.refimpl.collect.envs import MODES, Corridor, corridors, follow, gym, started


class Minimal:
    """A backend with nothing but `add`, which keeps the very arrays that it is given."""

    def __init__(self, config=None):
        self.calls = []

    def add(self, obs, action, reward, next_obs, terminated, truncated):
        self.calls.append((obs, action, reward, next_obs, terminated, truncated))


class Lockstep(Minimal):
    profile = Profile(features={"multi_env"})


@pytest.mark.parametrize("mode", [*MODES, None])
def test_two_methods_are_enough_for_one_env(mode):
    collector, backend = started(corridors(2, mode=mode), backend=Minimal)
    collector.collect(n_episode=2)
    collector.reset_env()
    assert [call[3].tolist() for call in backend.calls] == [[[0, 1]], [[0, 2]], [[1, 1]], [[1, 2]]]


@pytest.mark.parametrize("mode", MODES)
def test_a_lockstep_backend_gets_only_real_steps(mode):
    collector, backend = started(corridors(2, 3, mode=mode, copy=False), backend=Lockstep)
    collector.collect(n_step=8)
    assert [call[0][:, 1].tolist() for call in backend.calls] == [[0, 0], [1, 1], [0, 2], [1, 0]]
    assert [call[3][:, 1].tolist() for call in backend.calls] == [[1, 1], [2, 2], [1, 3], [2, 1]]


def test_with_a_config_a_backend_gets_the_declared_dtypes():
    env, backend = Corridor(), Minimal()
    config = BufferConfig.from_env(env, capacity=9, action={"shape": [1], "dtype": "uint8"})
    Collector(env, follow, backend, config=config).collect(1, reset_before_collect=True)
    dtypes = [array.dtype for array in backend.calls[0]]
    assert dtypes == [np.float32, np.uint8, np.float32, np.float32, bool, bool]


def test_a_real_step_that_looks_reset_only_is_kept():
    def blind():
        return gym.wrappers.TransformObservation(Corridor(1), np.zeros_like, None)

    collector, buffer = started(gym.vector.SyncVectorEnv([blind] * 2))
    assert collector.collect(n_step=6).n_steps == len(buffer) == 6


@pytest.mark.parametrize(
    ("env", "backend", "options", "feature"),
    [
        (corridors(2, 2), Minimal, {}, "multi_env"),
        (Corridor(), Minimal, {"info_keys": ["t"]}, "extras"),
        (gym.make_vec("CartPole-v1", 2), Lockstep, {}, "partial_add"),
    ],
)
def test_a_missing_feature_is_named_at_once(env, backend, options, feature):
    with pytest.raises(ConfigError, match=f"'{feature}'"):
        Collector(env, follow, backend(), **options)


@pytest.mark.parametrize(
    ("call", "feature"), [("reset_env", "cut"), ("reset_buffer", "clear"), ("reset", "clear")]
)
def test_a_refused_reset_changes_nothing(call, feature):
    collector, _ = started(Corridor(3), backend=Minimal)
    collector.collect(n_step=1)
    with pytest.raises(ConfigError, match=f"'{feature}', which the profile of Minimal"):
        getattr(collector, call)()
    assert collector.collect(n_step=2).lengths.tolist() == [3]


def test_extras_are_never_dropped():
    collector, _ = started(Corridor(), lambda obs: (follow(obs), {"v": [1]}), Minimal)
    with pytest.raises(ConfigError, match="'extras'"):
        collector.collect(n_step=1)


def test_swapped_arguments_are_named():
    with pytest.raises(InputError, match="policy must be callable, not Minimal"):
        Collector(Corridor(), Minimal(), follow)
    with pytest.raises(InputError, match="object with an add method"):
        Collector(Corridor(), follow, Minimal)
