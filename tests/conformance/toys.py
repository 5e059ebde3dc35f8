"""Buffers of a few lines, each with one habit or fault. With few features, a check is quick."""

import random
from collections import deque

import numpy as np

from replayspec import Profile, Unsupported


class Toy:
    """Correct."""

    profile = Profile()

    def __init__(self, config, compute_reward=None):
        self.config, self.rows, self.added = config, deque(maxlen=config.capacity), 0

    def add(self, **columns):
        self.store({name: np.array(column[0]) for name, column in columns.items()})
        self.added += 1

    def store(self, step):
        self.rows.append(step)

    def draw(self, n):
        return random.choices(self.rows, k=n)

    def sample(self, n):
        rows = self.draw(n)
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def toy(*bases, **axes):
    """A backend with the habits of all these, and a profile with these axes."""
    profile = {"profile": Profile(**axes)} if axes else {}
    return type("And".join(base.__name__ for base in bases), bases, profile)


# Harmless


class BlankAfterTermination(Toy):
    def store(self, step):
        super().store(step | {"next_obs": step["next_obs"] * ~step["terminated"]})


class DiscountForFlags(Toy):
    def sample(self, n):
        rows = super().sample(n)
        del rows["truncated"]
        rows["discount"] = self.config.gamma * ~rows.pop("terminated")
        return rows


class FlagFromDiscount(Toy):
    """At gamma 0 every row seems terminal, which changes no target."""

    def sample(self, n):
        rows = super().sample(n)
        discount = self.config.gamma * ~rows["terminated"]
        return rows | {"discount": discount, "terminated": discount == 0}


class SinglePrecision(Toy):
    def store(self, step):
        narrow = {k: v.astype(np.float32) for k, v in step.items() if v.dtype == np.float64}
        super().store(step | narrow)


class KeepsOneFewer(Toy):
    def __init__(self, config, compute_reward=None):
        super().__init__(config.replace(capacity=max(1, config.capacity - 1)))


class WithholdsTheNewest(Toy):
    def draw(self, n):
        return random.choices(list(self.rows)[:-1], k=n)


class DropsTruncatedSteps(Toy):
    def store(self, step):
        if step["terminated"] or not step["truncated"]:
            super().store(step)


class RefusesSmallCapacities(Toy):
    def __init__(self, config, compute_reward=None):
        if config.capacity < 100:
            raise Unsupported("it needs room for 100 steps")
        super().__init__(config)


class RefusesLargeBatches(Toy):
    def draw(self, n):
        if n > len(self.rows):
            raise Unsupported("the batch exceeds the contents")
        return super().draw(n)


class RaisesOnOneStep(Toy):
    def draw(self, n):
        if len(self.rows) == 1:
            raise RuntimeError("only one step")
        return super().draw(n)


class WithoutReplacement(Toy):
    def draw(self, n):
        return random.sample(self.rows, n)


class Stratified(Toy):
    def draw(self, n):
        return [self.rows[int((i + random.random()) * len(self.rows) / n)] for i in range(n)]


class KeepsTheCallersArrays(Toy):
    def add(self, **columns):
        self.store({name: column[0] for name, column in columns.items()})


class EvictsAtRandom(Toy):
    def store(self, step):
        if len(self.rows) == self.config.capacity:
            del self.rows[random.randrange(len(self.rows))]
        super().store(step)


# Harmful


class BootstrapsFromTheReset(Toy):
    """After a time limit, `next_obs` is the next episode's first frame."""

    def store(self, step):
        if self.rows and self.rows[-1]["truncated"] and not self.rows[-1]["terminated"]:
            self.rows[-1]["next_obs"] = step["obs"]
        super().store(step)


class TimeLimitAsDone(Toy):
    def store(self, step):
        super().store(step | {"terminated": step["terminated"] | step["truncated"]})


class NeverTerminates(Toy):
    def store(self, step):
        super().store(step | {"terminated": np.False_})


class StaleRewards(Toy):
    """A slot keeps the first reward that it held."""

    def store(self, step):
        is_full = len(self.rows) == self.config.capacity
        super().store(step | {"reward": self.rows[0]["reward"]} if is_full else step)


class DoublesRewards(Toy):
    def store(self, step):
        super().store(step | {"reward": 2 * step["reward"]})


class DropsTerminalSteps(Toy):
    def store(self, step):
        if not step["terminated"]:
            super().store(step)


class RaisesPastTwenty(Toy):
    def draw(self, n):
        if len(self.rows) > 20:
            raise IndexError("more than 20 steps")
        return super().draw(n)


class WrongNewestRow(Toy):
    def draw(self, n):
        newest, wrong = self.rows[-1], {"next_obs": self.rows[0]["obs"]}
        return [row | wrong if row is newest else row for row in super().draw(n)]
