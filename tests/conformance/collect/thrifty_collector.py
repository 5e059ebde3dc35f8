"""A correct collector that takes other liberties than the plain one.

It serves any buffer that will do and refuses as late as it may, holds its rows back until a call
ends, and draws lots for the odd episodes.
"""

import itertools

import numpy as np

from replayspec.spec.tree import stack
from tests.conformance.collect.plain_collector import PlainCollector

_SEEDS = itertools.count()


class ThriftyCollector(PlainCollector):
    taken_for_granted = ()
    """The features for which a faulty one does not look."""

    def require(self, feature, is_needed=True):
        if is_needed and feature not in (*self.buffer.profile.features, *self.taken_for_granted):
            raise ValueError(f"The buffer lacks {feature}.")

    def check_backend(self):
        self.held, self.rewards = [], []
        self.lots = np.random.default_rng(next(_SEEDS))

    def reset_env(self):
        self.is_open = any(self.rewards)
        self.require("cut", self.is_open)
        super().reset_env()

    def cut(self):
        if self.is_open:
            super().cut()

    def reset_buffer(self):
        self.require("clear")
        super().reset_buffer()

    def shares(self, n_episode):
        return self.lots.permutation(super().shares(n_episode)).tolist()

    def step(self, actions, extras):
        self.require("multi_env", len(self.envs) > 1)
        self.require("partial_add", len(self.envs) > 1 and self.mode == "NextStep")
        self.require("extras", extras or self.info_keys)
        self.held.append({})
        super().step(actions, extras)

    def store(self, env, row):
        self.held[-1][env] = row

    def report(self):
        for rows in filter(None, self.held):
            some = {"envs": list(rows)} if len(rows) < len(self.envs) else {}
            self.buffer.add(**stack(list(rows.values())), **some)
        self.held = []
        return super().report()
