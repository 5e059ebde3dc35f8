"""Real envs that note what they did, and the loops that people write around them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

from replayspec import BufferConfig

gym = pytest.importorskip("gymnasium")
CLIFF = next(name for name in gym.registry if name.startswith("CliffWalking-"))
ROLLOUT = 7


def sparse(env):
    return gym.wrappers.TransformReward(env, lambda reward: 0.0)


def stuck(env):
    """An untrained greedy policy, which walks into the wall at the start."""
    return gym.wrappers.TransformAction(env, lambda action: 0, env.action_space)


ENVS = {
    "CartPole": lambda: gym.make("CartPole-v1", max_episode_steps=18),
    "Pendulum": lambda: gym.make("Pendulum-v1", max_episode_steps=17),
    "SparsePendulum": lambda: sparse(gym.make("Pendulum-v1", max_episode_steps=17)),
    "FrozenLake": lambda: gym.make("FrozenLake-v1", max_episode_steps=10),
    "StuckLake": lambda: stuck(gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=9)),
    "CliffWalking": lambda: gym.make(CLIFF, max_episode_steps=17),
}


class Call(NamedTuple):
    """One `step` of a vector env, and what a careful loop knows besides."""

    obs: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    returned: np.ndarray
    """The observation that the loop has in hand after the step and any reset."""
    terminated: np.ndarray
    truncated: np.ndarray
    final: np.ndarray
    real: np.ndarray


class Witness(gym.Wrapper):
    """Notes a sub-env's true steps, whatever the vector env makes of them."""

    def __init__(self, env):
        super().__init__(env)
        self.steps = []

    def reset(self, **options):
        self.obs, info = self.env.reset(**options)
        return self.obs, info

    def step(self, action):
        obs, reward, terminated, *rest = self.env.step(action)
        self.steps.append(row(self.obs, action, reward, obs, terminated))
        self.obs = obs
        return obs, reward, terminated, *rest


def row(obs, action, reward, next_obs, terminated):
    values = obs, action, np.float32(reward), next_obs, bool(terminated)
    return tuple(np.asarray(value).tolist() for value in values)


@cache
def played(name, mode, seed=0, calls=220, num_envs=2):
    """The config of a vector env, its calls under a random policy, and each env's true steps."""
    makers = [lambda: Witness(ENVS[name]())] * num_envs
    env = gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)
    obs, _ = env.reset(seed=seed)
    env.action_space.seed(seed)
    tape, done = [], np.zeros(num_envs, bool)
    for _ in range(calls):
        real = ~done | (mode != "NextStep")
        returned, reward, terminated, truncated, info = env.step(
            action := env.action_space.sample()
        )
        final, done = returned.copy(), terminated | truncated
        for index in np.flatnonzero(info.get("_final_obs", [])):
            final[index] = info["final_obs"][index]
        if mode == "Disabled" and done.any():
            returned, _ = env.reset(options={"reset_mask": done})
        tape.append(Call(obs, action, reward, returned, terminated, truncated, final, real))
        obs = returned
    config = BufferConfig.from_env(env, capacity=calls * num_envs)
    return config, tape, [each.steps for each in env.envs]


def obvious(buffer, call, number):
    buffer.add(*call[:6])


def with_finals(buffer, call, number):
    buffer.add(*call[:3], call.final, *call[4:6])


def finals_if_truncated(buffer, call, number):
    """As in CleanRL."""
    next_obs = call.returned.copy()
    next_obs[call.truncated] = call.final[call.truncated]
    buffer.add(*call[:3], next_obs, *call[4:6])


def finals_if_terminated(buffer, call, number):
    next_obs = call.returned.copy()
    next_obs[call.terminated] = call.final[call.terminated]
    buffer.add(*call[:3], next_obs, *call[4:6])


def real_rows_only(buffer, call, number):
    columns = (*call[:3], call.final, *call[4:6])
    buffer.add(*(column[call.real] for column in columns), envs=np.flatnonzero(call.real))


def closing_rollouts(buffer, call, number):
    with_finals(buffer, call, number)
    if number % ROLLOUT == ROLLOUT - 1:
        buffer.end_episodes()


def flagging_rollouts(buffer, call, number):
    is_last = number % ROLLOUT == ROLLOUT - 1
    with_finals(buffer, call._replace(truncated=call.truncated | is_last), number)


LOOPS = [
    obvious,
    with_finals,
    finals_if_truncated,
    finals_if_terminated,
    real_rows_only,
    closing_rollouts,
    flagging_rollouts,
]


def stored(buffer, env):
    rows = buffer.get(buffer.step_ids(env))
    return list(map(row, rows.obs, rows.action, rows.reward, rows.next_obs, rows.terminated))


def targets(steps):
    """The steps without the `next_obs` of those that do not bootstrap."""
    return [(*step[:3], None if step[4] else step[3], step[4]) for step in steps]
