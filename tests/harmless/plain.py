"""The textbook buffer that the designs vary. Like most research code, it uses NumPy's generator."""

from collections import deque

import numpy as np

from replayspec import Profile


def steps_of(**columns):
    """The arguments of `add`, as a copy of each env's step."""
    envs = range(len(columns["reward"]))
    return [{name: np.array(column[env]) for name, column in columns.items()} for env in envs]


def ends_episode(step):
    return bool(step["terminated"] or step["truncated"])


def collate(rows):
    """Rows as a batch. No learner reads `truncated`, so it is left out."""
    names = rows[0].keys() - {"truncated"}
    return {name: np.stack([row[name] for row in rows]) for name in names}


def with_replacement(rows, n):
    if not rows:
        raise ValueError("There is nothing to sample yet.")
    return [rows[index] for index in np.random.randint(len(rows), size=n)]


class Plain:
    """A deque of transitions. A design changes how they are stored, or how they are drawn."""

    profile = Profile()

    def __init__(self, config):
        self.config = config
        self.rows = deque(maxlen=config.capacity)

    def add(self, **columns):
        for env, step in enumerate(steps_of(**columns)):
            self.store(step, env)

    def store(self, step, env):
        self.rows.append(step)

    def sample(self, n):
        return collate(self.draw(n))

    def draw(self, n):
        return with_replacement(self.drawable(), n)

    def drawable(self):
        return self.rows
