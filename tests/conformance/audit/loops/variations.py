"""Parts for loops with rarer conventions: shaped rewards, other windows, stacks and packings."""

from collections import deque

import gymnasium as gym
import numpy as np

from tests.conformance.audit.loops import buffers, packing
from tests.conformance.audit.loops.acting import Step
from tests.conformance.audit.loops.feeding import GAMMA


def choosing(decide, repeat=1):
    """A loop in which `decide(env)` gives the action to store and the one to take."""

    def act(env, seed):
        obs, _ = env.reset(seed=seed)
        while True:
            (stored, taken), total = decide(env), 0
            for _ in range(repeat):
                next_obs, reward, terminated, truncated, _ = env.step(taken)
                total += reward
                if terminated or truncated:
                    break
            yield Step(obs, stored, total, next_obs, terminated, truncated)
            obs = env.reset()[0] if terminated or truncated else next_obs

    return act


def as_is(env):
    return (env.action_space.sample(),) * 2


def small(env):
    return (env.action_space.sample() / 2,) * 2


def from_a_table(env):
    index = env.action_space.np_random.integers(5)
    return index, np.float32([[0, -2, 2, -0.3, 0.3][index]])


def before_tanh(env):
    return (action := env.action_space.sample()), 2 * np.tanh(action)


def before_noise(env):
    return (action := env.action_space.sample() / 2), action + env.action_space.sample() / 8


def before_exploring(env):
    greedy, explores = env.action_space.sample(), env.action_space.np_random.random() < 0.1
    return greedy, env.action_space.sample() if explores else greedy


def stacking(size=3, clears=True, join=np.stack):
    """Stacks frames in a deque, before they are stored."""

    def feed(steps):
        frames, is_first = deque(maxlen=size), True
        for step in steps:
            if is_first:
                frames.extend([step.obs] * (size if clears or not frames else 1))
            obs = join(frames)
            frames.append(step.next_obs)
            yield step._replace(obs=obs, next_obs=join(frames))
            is_first = step.done

    return feed


def weighted(weights):
    """Three-step windows whose rewards are summed with these weights."""

    class Buffer(buffers.NStepBuffer):
        def draw(self, n):
            state = self.random.bit_generator.state
            first = self.choose(n)
            self.random.bit_generator.state = state
            rows = super().draw(n)
            terms = (
                w * self.read(first + i, "reward") * (i < rows["span"])
                for i, w in enumerate(weights)
            )
            return {**rows, "reward": sum(terms)}

    return Buffer


def running_total(steps):
    total = 0
    for step in steps:
        total += step.reward
        yield step._replace(reward=total)
        total *= not step.done


def without_first_steps(steps):
    is_first = False
    for step in steps:
        if not is_first:
            yield step
        is_first = step.done


class LastFrameBuffer(buffers.StackBuffer):
    """Keeps only the newest frame of the env's own stacks, and builds them again."""

    def add(self, step):
        super().add(step._replace(obs=step.obs[-1], next_obs=step.next_obs[-1]))


class LastFramePastStartBuffer(LastFrameBuffer):
    def depth(self, positions):
        return positions


class EpisodeMemory(buffers.ListMemory):
    """Hands out whole episodes, each in columns, with one frame more than steps."""

    def add(self, step):
        if not self.steps or self.steps[-1][-1].done:
            self.steps.append([])
        self.steps[-1].append(step)

    def draw(self, n):
        return [self.columns(steps) for steps in self.random.choices(list(self.steps)[:-1], k=4)]

    def columns(self, steps):
        rows = buffers.columns_of(steps)
        frames = np.concatenate([rows["obs"][:1], rows["next_obs"]])
        return {"o": frames, "u": rows["action"], "r": rows["reward"], "d": rows["terminated"]}


class OldInterface(gym.Wrapper):
    """Gives `done`, and hides whether a time limit caused it."""

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward, terminated or truncated, info


def with_old_interface(env, seed):
    obs, _ = env.reset(seed=seed)
    while True:
        next_obs, reward, done, _ = env.step(action := env.action_space.sample())
        yield Step(obs, action, reward, next_obs, done, False)
        obs = env.reset()[0] if done else next_obs


def lazily(steps):
    return map(np.array, zip(*packing.as_rows(steps), strict=True))


def in_one_matrix(rows):
    return np.column_stack(packing.as_tuple(rows))


def in_one_stack(rows):
    frames = np.concatenate([rows["obs"], rows["next_obs"][:, -1:]], axis=1)
    return frames, rows["action"], rows["reward"], rows["terminated"]


def in_minibatches(rows):
    return tuple(column.reshape(4, -1, *column.shape[1:]) for column in packing.as_tuple(rows))


def without_next_obs(rows):
    return {name: rows[name] for name in ("obs", "action", "reward", "terminated")}


def with_span(rows):
    return *packing.as_tuple(rows), GAMMA ** rows["span"]


def with_discount_and_timeout(rows):
    return *packing.as_tuple(rows)[:4], GAMMA * ~rows["terminated"], rows["truncated"]


def with_sides_swapped(rows):
    return packing.as_dict({**rows, "obs": rows["next_obs"], "next_obs": rows["obs"]})
