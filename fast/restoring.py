"""Filling the priority tree of a new store from a checkpoint's masses."""

import numpy as np

from replayspec.fast.kernels import sumtree
from replayspec.fast.store import Store
from replayspec.spec.tree import Array

_GROUP, _MANY_ENVS = 16, 128


class TreeLoader:
    """Takes masses env by env, in rising order. The tree is right only after `finish`.

    With many envs, each of one env's leaves is a cache miss. So the masses of a group of envs wait
    in rows of their own, and then go into the leaves together.
    """

    def __init__(self, store: Store) -> None:
        num_envs, length = int(store.settings["num_envs"]), int(store.settings["env_capacity"])
        self._store, self._first_env = store, 0
        self._leaves = store.tree[: length * num_envs].reshape(length, num_envs).T
        self._rows = np.zeros((_GROUP, length)) if num_envs >= _MANY_ENVS else self._leaves

    def put(self, env: int, first_number: int, masses: Array) -> None:
        """Take the masses of the env's kept steps from `first_number` on."""
        if env >= self._first_env + len(self._rows):
            self._flush()
            self._first_env = env
        row = self._rows[env - self._first_env]
        place = first_number % len(row)
        before_end, wrapped = masses[: len(row) - place], masses[len(row) - place :]
        row[place : place + len(before_end)], row[: len(wrapped)] = before_end, wrapped

    def finish(self) -> None:
        """Compute every sum and minimum, once."""
        self._flush()
        sumtree.rebuild.run(self._store)

    def _flush(self) -> None:
        if self._rows is not self._leaves:
            group = self._leaves[self._first_env : self._first_env + _GROUP]
            group[:] = self._rows[: len(group)]
            self._rows[:] = 0
