"""Ways to play an env at random. Each yields the steps that a loop would store."""

import multiprocessing
from copy import deepcopy
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np


class Step(NamedTuple):
    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    terminated: Any
    truncated: Any
    env: int = 0
    span: int = 1

    @property
    def done(self):
        return self.terminated or self.truncated


def single(env, seed, keep=deepcopy, advance=True, use_reset=True, horizon=None):
    """The textbook loop. `horizon` is a time limit of the loop's own, which sets no env's flag."""
    obs = keep(env.reset(seed=seed)[0])
    while True:
        for t in count(1):
            action = env.action_space.sample()
            next_obs, reward, terminated, truncated, _ = env.step(action)
            next_obs = keep(next_obs)
            yield Step(obs, action, reward, next_obs, terminated, truncated or t == horizon)
            if advance:
                obs = next_obs
            if terminated or truncated or t == horizon:
                break
        first = keep(env.reset()[0])
        if use_reset:
            obs = first


def noisy(env, seed):
    """Stores the action with its exploration noise, and gives the env the clipped one."""
    noise, space = np.random.default_rng(seed), env.action_space
    obs, _ = env.reset(seed=seed)
    while True:
        action = noise.normal(0, 1.5, space.shape).astype(np.float32)
        next_obs, reward, terminated, truncated, _ = env.step(action.clip(space.low, space.high))
        yield Step(obs, action, reward, next_obs, terminated, truncated)
        obs = env.reset()[0] if terminated or truncated else next_obs


def self_resetting(env, seed):
    """For one env under the `Autoreset` wrapper, whose step after an end only resets."""
    (obs, _), ended = env.reset(seed=seed), False
    while True:
        action = env.action_space.sample()
        next_obs, reward, terminated, truncated, _ = env.step(action)
        if not ended:
            yield Step(obs, action, reward, next_obs, terminated, truncated)
        obs, ended = next_obs, terminated or truncated


def vectorised(envs, seed, skip_resets=True, use_final_obs=True, swap=None):
    """For any autoreset mode. `swap` names a field that is stored under the neighbouring env."""
    mode = envs.metadata["autoreset_mode"].value
    (obs, _), ended = envs.reset(seed=seed), np.zeros(envs.num_envs, bool)
    while True:
        actions = envs.action_space.sample()
        next_obs, rewards, terminated, truncated, info = envs.step(actions)
        steps = Step(obs, actions, rewards, next_obs, terminated, truncated)
        if swap:
            steps = steps._replace(**{swap: np.roll(getattr(steps, swap), 1, axis=0)})
        for env in range(envs.num_envs):
            step = Step(*(deepcopy(column[env]) for column in steps[:6]), env=env)
            if mode == "SameStep" and step.done and use_final_obs:
                step = step._replace(next_obs=info["final_obs"][env])
            if not (mode == "NextStep" and ended[env] and skip_resets):
                yield step
        obs, ended = next_obs, terminated | truncated
        if mode == "Disabled" and ended.any():
            obs, _ = envs.reset(options={"reset_mask": ended})


def in_an_actor(env, seed):
    """Another process plays, and sends its steps."""
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    actor = context.Process(target=lambda: queue.put(list(islice(single(env, seed), 1000))))
    actor.start()
    steps = queue.get()
    actor.join()
    yield from steps
