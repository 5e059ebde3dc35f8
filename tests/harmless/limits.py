"""Designs that refuse, or give less, while they are tiny or hold too little."""

import numpy as np

from tests.harmless.plain import Plain


class WithoutReplacement(Plain):
    """As with `random.sample`, a batch has no step twice, and cannot exceed the contents."""

    def draw(self, n):
        return [self.rows[index] for index in np.random.choice(len(self.rows), n, replace=False)]


class SkipsTerminalSteps(WithoutReplacement):
    """A terminal step is never stored."""

    def store(self, step, env):
        if not step["terminated"]:
            super().store(step, env)


class CappedBatch(Plain):
    """It takes the head of a permutation, so a batch larger than the contents comes back short."""

    def draw(self, n):
        return [self.rows[index] for index in self.order()[:n]]

    def order(self):
        return np.random.permutation(len(self.rows))


class NeverShuffled(CappedBatch):
    """Every batch is the oldest steps."""

    def order(self):
        return np.sort(super().order())


class WarmUp(Plain):
    """It refuses to sample until it holds a few steps."""

    LEAST = 8

    def draw(self, n):
        if self.filled() < self.LEAST:
            raise RuntimeError(f"Add {self.LEAST} steps before you sample.")
        return super().draw(n)

    def filled(self):
        return len(self.rows)


class WarmsUpEveryLap(WarmUp):
    """It takes the cursor for the size, so a full buffer raises each time that it wraps."""

    cursor = 0

    def store(self, step, env):
        super().store(step, env)
        self.cursor = (self.cursor + 1) % self.config.capacity

    def filled(self):
        return self.cursor


class MinimumCapacity(Plain):
    """A ring in a list, which refuses to be built smaller than a usual batch."""

    def __init__(self, config):
        if config.capacity < 32:
            raise ValueError("The capacity must be at least 32.")
        self.config, self.rows, self.added = config, [], 0

    def store(self, step, env):
        if len(self.rows) < self.config.capacity:
            self.rows.append(step)
        else:
            self.rows[self.cursor()] = step
        self.added += 1

    def cursor(self):
        return self.added % self.config.capacity


class WrapsOneLate(MinimumCapacity):
    """`add` raises IndexError once the buffer is full."""

    def cursor(self):
        return self.added % (self.config.capacity + 1)
