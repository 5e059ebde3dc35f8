"""Designs whose draws are not independent, although each step has its right probability."""

from collections import deque

import numpy as np

from replayspec import Profile
from tests.harmless.plain import Plain, with_replacement


class EqualShares(Plain):
    """Each env has a ring, and supplies an equal share of a batch. Random envs supply the rest."""

    profile = Profile(features={"multi_env"})

    def __init__(self, config):
        room = -(-config.capacity // config.num_envs)
        self.rings = [deque(maxlen=room) for _ in range(config.num_envs)]

    def store(self, step, env):
        self.rings[env].append(step)

    def draw(self, n):
        rings = self.sources()
        share, rest = divmod(n, len(rings))
        shares = share + (np.random.permutation(len(rings)) < rest)
        pairs = zip(rings, shares, strict=True)
        return [row for ring, count in pairs for row in with_replacement(ring, count)]

    def sources(self):
        return self.rings


class ForgetsTheLastEnv(EqualShares):
    """Of several envs, the last is never drawn."""

    def sources(self):
        return self.rings[:-1] or self.rings


class StratifiedSlots(Plain):
    """One row from each of n equal slices of the priorities. A handle is a slot's number."""

    profile = Profile(features={"priority"})

    def __init__(self, config):
        self.config, self.rows, self.added = config, {}, 0
        self.priorities, self.largest = np.zeros(config.capacity), 1.0

    def store(self, step, env):
        slot = self.added % self.config.capacity
        self.rows[slot], self.priorities[slot] = step, self.largest
        self.added += 1

    def draw(self, n):
        if not (settings := self.config.priority):
            return super().draw(n)
        masses = self.priorities[: len(self.rows)] ** settings.alpha
        candidates = np.flatnonzero(masses)
        bounds = np.cumsum(masses[candidates])
        points = (np.arange(n) + np.random.random(n)) / n * bounds[-1]
        slots = candidates[np.searchsorted(bounds[:-1], points, side="right")]
        least = masses[slots if settings.normalize == "batch" else candidates].min()
        weights = (masses[slots] / least) ** -settings.beta
        pairs = zip(slots, weights, strict=True)
        return [self.rows[slot] | {"step_id": slot, "weight": weight} for slot, weight in pairs]

    def update_priorities(self, step_ids, values):
        self.priorities[step_ids] = np.abs(values) + self.config.priority.epsilon
        self.largest = self.priorities.max(initial=self.largest)


class UpdatesTheNextSlot(StratifiedSlots):
    """A priority goes to the slot after the one that it is meant for."""

    def update_priorities(self, step_ids, values):
        super().update_priorities((step_ids + 1) % len(self.rows), values)
