"""The buffer without an algorithm, as CleanRL and other single-file trainers use SB3's."""

from types import SimpleNamespace

import numpy as np
import pytest

from replayspec.spec.errors import InputError

from tests.integrations.sb3.support import (  # isort: skip  It skips this file without SB3.
    SB3Buffer,
    Walk,
    assert_same_rows,
    gymnasium,
    spaces,
)

from stable_baselines3.common.buffers import ReplayBuffer


def as_model(buffer):
    return SimpleNamespace(replay_buffer=buffer, get_vec_normalize_env=lambda: None, gamma=1)


def vector_loop(cls, n_envs, **options):
    space = spaces.Box(0, 1000, (3,), np.float64)
    envs = gymnasium.vector.SyncVectorEnv(
        [lambda i=i: Walk(i, 3 + i, space) for i in range(n_envs)], autoreset_mode="SameStep"
    )
    (obs, _), declared = envs.reset(), spaces.Box(0, 1000, (3,), np.float64)
    declared.dtype = np.float32  # The class, and not a dtype.
    buffer = cls(100, declared, envs.single_action_space, "cpu", n_envs, **options)
    for _ in range(20):
        actions = np.ones(n_envs, int)
        next_obs, rewards, terminations, truncations, infos = envs.step(actions)
        real_next_obs = next_obs.copy()
        for env in np.flatnonzero(truncations):
            real_next_obs[env] = infos["final_obs"][env]
        buffer.add(obs, real_next_obs, actions, rewards, terminations, infos)
        obs = next_obs
    return as_model(buffer)


@pytest.mark.parametrize(("n_envs", "compact"), [(1, False), (3, False), (1, True)])
def test_a_gymnasium_vector_loop_gives_sb3s_rows(n_envs, compact):
    options = {"handle_timeout_termination": False}
    ours = vector_loop(SB3Buffer, n_envs, optimize_memory_usage=compact, **options)
    assert_same_rows(ours, vector_loop(ReplayBuffer, n_envs, **options))


def test_gymnasiums_infos_cannot_tell_of_time_limits():
    with pytest.raises(InputError, match="handle_timeout_termination=False"):
        vector_loop(SB3Buffer, 1)


def test_a_single_envs_steps_need_no_env_axis():
    def loop(cls):
        env = Walk()
        buffer, (obs, _) = cls(100, env.observation_space, env.action_space, "cpu"), env.reset()
        for _ in range(12):
            next_obs, reward, terminated, truncated, _ = env.step(1)
            done, infos = terminated or truncated, [{"TimeLimit.truncated": truncated}]
            buffer.add(obs, next_obs, np.array(1), reward, done, infos)
            obs = env.reset()[0] if done else next_obs
        return as_model(buffer)

    assert_same_rows(loop(SB3Buffer), loop(ReplayBuffer))
