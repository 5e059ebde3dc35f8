import numpy as np
import pytest

from replayspec import Collector
from replayspec.spec.errors import ConfigError, InputError
from tests.refimpl.collect.envs import MODES, Corridor, corridors, follow, gym, rows, started

NUMBER = {"shape": [], "dtype": "float32"}


def test_the_action_stored_is_the_noisy_one_that_the_env_took():
    collector, buffer = started(Corridor(), exploration_noise=lambda actions: actions + 0.5)
    collector.collect(n_step=3)
    assert buffer.episodes()[0].actions.ravel().tolist() == collector.env.actions == [1.5, 2.5, 3.5]


def test_random_actions_skip_the_policy_and_repeat_with_the_seed():
    def played():
        collector, buffer = started(corridors(3, 4), None, config={"extras": {"logp": NUMBER}})
        collector.collect(n_step=6, random=True)
        episode = buffer.episodes()[0]
        assert episode.actions.ravel().tolist() == collector.env.envs[0].actions
        assert episode.extras["logp"].tolist() == [0, 0, 0]
        return collector.env.envs[0].actions

    assert played() == played()
    assert len(set(played())) == 3
    with pytest.raises(InputError, match="no policy"):
        started(Corridor(), None)[0].collect(n_step=1)


def test_a_policy_may_change_its_argument_and_leave_out_the_env_axis():
    def scaling(obs):
        obs *= 0
        return [1]

    collector, buffer = started(Corridor(), scaling)
    collector.collect(n_step=3)
    assert [row[0] for row in rows(buffer, 0)] == [[0, 0], [0, 1], [0, 2]]


@pytest.mark.parametrize("mode", [*MODES, None])
def test_extras_and_infos_belong_to_their_own_step(mode):
    extras = {"value": NUMBER, "t": NUMBER, "won": NUMBER, "deep": {"twice": NUMBER}}
    collector, buffer = started(
        corridors(3, 2, mode=mode),
        lambda obs: (follow(obs), {"value": obs[:, 1] * 10}),
        config={"extras": extras},
        info_keys={"t": -5, "won": False, "deep": None},
    )
    collector.collect(n_episode=4)
    expected = {
        "value": [0, 10, 20],
        "t": [1, 2, 3],
        "won": [0, 0, 1],
        "deep": {"twice": [2, 4, 6]},
    }
    for episode in buffer.episodes()[:2]:
        np.testing.assert_equal(episode.extras, expected)


@pytest.mark.parametrize("mode", ["SameStep", None])
def test_a_missing_info_key_is_never_filled_in_silently(mode):
    config = {"extras": {"won": NUMBER}}
    collector, _ = started(corridors(3, 1, mode=mode), config=config, info_keys=["won"])
    with pytest.raises(InputError, match=r"has no 'won'.*give a default"):
        collector.collect(n_step=2)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda obs: np.zeros(3), r"action has shape \(3,\)"),
        (lambda obs: None, "action must hold float32 numbers"),
        (lambda obs: (follow(obs), {"logp": [0]}), "unknown key 'logp'"),
    ],
)
def test_a_bad_answer_is_refused_before_the_env_moves(policy, message):
    collector, _ = started(Corridor(), policy)
    with pytest.raises(InputError, match=message):
        collector.collect(n_step=1)
    assert collector.env.t == 0


class Nested(gym.Env):
    observation_space = gym.spaces.Dict(
        pair=gym.spaces.Tuple([gym.spaces.Discrete(9), gym.spaces.MultiBinary(2)]),
        t=gym.spaces.Discrete(9),
    )
    action_space = gym.spaces.Tuple(
        [gym.spaces.Discrete(9), gym.spaces.Dict(push=gym.spaces.MultiDiscrete([2, 2]))]
    )

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return {"pair": (8, np.int8([0, 0])), "t": 0}, {}

    def step(self, action):
        assert isinstance(action, tuple)
        self.t += 1
        obs = {"pair": (action[0], action[1]["push"].astype(np.int8)), "t": self.t}
        return obs, 0, self.t == 2, False, {}


@pytest.mark.parametrize("mode", [*MODES, None])
@pytest.mark.parametrize("with_extras", [False, True])
def test_nested_spaces_with_some_fields_stacked(mode, with_extras):
    def policy(obs):
        assert (obs["t"].shape[1:], obs["pair"]["0"].shape[1:]) == ((2,), ())
        newest = obs["t"][:, -1]
        actions = newest + 3, {"push": np.ones((len(newest), 2), int)}
        return (actions, {"value": newest}) if with_extras else actions

    env = gym.vector.SyncVectorEnv([Nested] * 2, autoreset_mode=mode) if mode else Nested()
    config = {
        "stack": {"size": 2, "keys": ["t"]},
        "extras": {"value": NUMBER} if with_extras else {},
    }
    collector, buffer = started(env, policy, config=config)
    collector.collect(n_episode=4)
    expected = {"pair": {"0": [8, 3, 4], "1": [[0, 0], [1, 1], [1, 1]]}, "t": [0, 1, 2]}
    np.testing.assert_equal([each.observations for each in buffer.episodes()], [expected] * 4)


def test_an_evaluation_stores_nothing_but_can_stack():
    def policy(obs):
        return obs[:, 0, 1:]

    config = started(Corridor(), config={"stack": {"size": 2}})[1].config
    collector = Collector(Corridor(4), policy, config=config)
    collector.reset()
    assert collector.collect(n_episode=1).returns.tolist() == [10]
    assert collector.env.actions == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (corridors(1, 1), {}, "num_envs is 1 in the buffer's config, but 2 in the env"),
        (Nested(), {}, r"obs is \(2,\) in the buffer's config"),
        (Corridor(), {"info_keys": "t"}, "info_keys has 't'. Declare it"),
    ],
)
def test_a_config_that_does_not_fit_is_refused_at_once(env, options, message):
    with pytest.raises(ConfigError, match=message):
        Collector(env, follow, started(Corridor())[1], **options)


def test_an_env_that_declares_the_wrong_mode_is_caught():
    env = gym.vector.VectorWrapper(corridors(1, 1, mode="SameStep"))
    env.autoreset_mode = "NextStep"
    collector, buffer = started(env)
    with pytest.raises(InputError, match="declares the autoreset mode next_step"):
        collector.collect(n_step=1)
    assert len(buffer) == 0


@pytest.mark.parametrize("mode", [*MODES, None])
def test_a_policy_can_tell_where_episodes_start(mode):
    def policy(obs):
        return follow(obs), {"is_first": collector.episode_starts}

    env, extras = corridors(1, 3, mode=mode), {"is_first": NUMBER}
    collector, buffer = started(env, policy, config={"extras": extras})
    collector.collect(n_step=11)
    collector.collect(n_step=11, reset_before_collect=True)
    for episode in buffer.episodes():
        assert episode.extras["is_first"].tolist() == [1] + [0] * (len(episode) - 1)
