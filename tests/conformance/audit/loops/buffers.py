"""Small right buffers. A wrong one overrides a single method.

`draw` gives a dict of columns, and `pack` turns that into what the learner gets.
"""

import random
from collections import deque

import numpy as np

from tests.conformance.audit.loops.acting import Step
from tests.conformance.audit.loops.envs import Reach
from tests.conformance.audit.loops.feeding import GAMMA


def each(function, *values):
    """Applies a function to arrays, or to the matching arrays of dicts."""
    if isinstance(values[0], dict):
        return {key: each(function, *(value[key] for value in values)) for key in values[0]}
    return function(*values)


class ListMemory:
    """Keeps the objects that it is given, and hands out a list of rows."""

    def __init__(self, pack, seed, capacity=1000):
        self.pack, self.random, self.steps = pack, random.Random(seed), deque(maxlen=capacity)

    def add(self, step):
        self.steps.append(step)

    def draw(self, n):
        return self.random.sample(self.steps, n)

    def sample(self, n):
        return self.pack(self.draw(n))


class RingBuffer:
    """Copies steps into arrays that it allocates at the first. `dtypes` overrides theirs."""

    def __init__(self, pack, seed, capacity=1000, **dtypes):
        self.pack, self.random, self.capacity = pack, np.random.default_rng(seed), capacity
        self.dtypes, self.added, self.t = {"reward": np.float32, **dtypes}, 0, 0

    def add(self, step):
        row = {**step._asdict(), "t": self.t}
        if not self.added:
            self.columns = {name: self.allocate(name, value) for name, value in row.items()}
        each(self.write, self.columns, row)
        self.added, self.t = self.added + 1, 0 if step.done else self.t + 1

    def allocate(self, name, value):
        def zeros(array):
            return np.zeros((self.capacity, *array.shape), self.dtypes.get(name, array.dtype))

        return each(zeros, each(np.asarray, value))

    def write(self, column, value):
        column[self.added % self.capacity] = value

    @property
    def oldest(self):
        return max(0, self.added - self.capacity)

    def choose(self, n):
        """Positions count every step ever added, and `read` wraps them."""
        return self.random.integers(self.oldest, self.added, n)

    def read(self, positions, name=None):
        columns = self.columns[name] if name else self.columns
        return each(lambda column: column[positions % self.capacity], columns)

    def ends(self, positions):
        return self.read(positions, "terminated") | self.read(positions, "truncated")

    def draw(self, n):
        return self.read(self.choose(n))

    def sample(self, n):
        return self.pack(self.draw(n))


class PrioritizedBuffer(RingBuffer):
    """Favours some steps a hundredfold, and has little interest in terminal ones."""

    def draw(self, n):
        kept = np.arange(self.oldest, self.added)
        priorities = np.where(self.read(kept, "terminated"), 1, 1 + 99 * (kept % 7 == 0))
        chosen = self.random.choice(len(kept), n, p=priorities / priorities.sum())
        extras = {"weight": priorities[chosen] ** -0.4, "slot": kept[chosen] % self.capacity}
        return {**self.read(kept[chosen]), **extras}


class NextSlotBuffer(RingBuffer):
    """Reads `next_obs` from the next slot, which is right unless a time limit ended the episode."""

    def draw(self, n):
        positions = self.random.integers(self.oldest, self.added - 1, n)
        return {**self.read(positions), "next_obs": self.read(positions + 1, "obs")}


class NStepBuffer(RingBuffer):
    """Sums windows of three steps as it draws them."""

    def stops(self, positions):
        return self.ends(positions) | (positions == self.added - 1)

    def draw(self, n):
        first = last = self.choose(n)
        reward = self.read(first, "reward")
        for i in (1, 2):
            goes_on = ~self.stops(last)
            last = last + goes_on
            reward = reward + goes_on * GAMMA**i * self.read(last, "reward")
        start = {name: self.read(first, name) for name in ("obs", "action")}
        return {**self.read(last), **start, "reward": reward, "span": last - first + 1}


class StackBuffer(RingBuffer):
    """Keeps single frames, and draws stacks of four, which an episode's first frame pads."""

    def choose(self, n):
        return self.random.integers(self.oldest and self.oldest + 3, self.added, n)

    def depth(self, positions):
        """How many earlier frames each step has."""
        return self.read(positions, "t")

    def stack(self, positions):
        back = np.minimum([3, 2, 1, 0], self.depth(positions)[:, None])
        return self.read(positions[:, None] - back, "obs")

    def draw(self, n):
        positions = self.choose(n)
        rows, stack = self.read(positions), self.stack(positions)
        following = np.concatenate([stack[:, 1:], rows["next_obs"][:, None]], axis=1)
        return {**rows, "obs": stack, "next_obs": following}


class ZeroPaddedStackBuffer(StackBuffer):
    def stack(self, positions):
        stack = super().stack(positions)
        stack[self.depth(positions)[:, None] < np.array([3, 2, 1, 0])] = 0
        return stack


class StreamBuffer(RingBuffer):
    """Draws sequences of six steps, which run on into the next episode."""

    def starts(self):
        return np.arange(self.oldest, self.added - 5)

    def choose(self, n):
        return self.random.choice(self.starts(), n // 4)[:, None] + np.arange(6)


class SequenceBuffer(StreamBuffer):
    """Its sequences lie within one episode."""

    def starts(self):
        starts = super().starts()
        return starts[~self.ends(starts[:, None] + np.arange(5)).any(axis=1)]


class PaddedSequenceBuffer(StreamBuffer):
    """Its sequences are zero after an episode's end, and have a mask."""

    def draw(self, n):
        positions = self.choose(n)
        rows, ends = self.read(positions), self.ends(positions)
        mask = ends.cumsum(axis=1) == ends
        for column in rows.values():
            column[~mask] = 0
        return {**rows, "mask": mask}


class HindsightBuffer(RingBuffer):
    """Gives four rows in five a goal that was achieved then or later in their episode."""

    def sources(self, positions):
        last = positions
        while (goes_on := ~self.ends(last) & (last < self.added - 1)).any():
            last = last + goes_on
        return self.random.integers(positions, last + 1)

    def rewards(self, rows, goals):
        return Reach.compute_reward(rows["next_obs"]["achieved_goal"], goals, {})

    def draw(self, n):
        positions = self.choose(n)
        rows, relabel = self.read(positions), self.random.random(n) < 0.8
        goals = self.read(self.sources(positions), "next_obs")["achieved_goal"]
        rows["reward"][relabel] = self.rewards(rows, goals)[relabel]
        for name in ("obs", "next_obs"):
            rows[name]["desired_goal"][relabel] = goals[relabel]
        return rows


def columns_of(steps):
    """A list of steps as a dict of arrays."""
    return dict(zip(Step._fields, map(np.array, zip(*steps, strict=True)), strict=True))
