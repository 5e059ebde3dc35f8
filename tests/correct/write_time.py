"""A buffer that builds stacks and sums windows as steps arrive, and stores finished rows."""

import copy
import pickle
from collections import deque

import numpy as np

from replayspec import Profile
from replayspec.spec.tree import stack, take


class WriteTimeNStep:
    profile = Profile(
        features={"partial_add", "extras", "stack", "n_step", "cut", "len", "save", "seed"},
        withheld={"open_windows"},
        pending="queued",
    )

    def __init__(self, config, compute_reward=None):
        self.config = config
        self.rng = np.random.default_rng(config.seed)
        self.rows = [deque(maxlen=config.env_capacity) for _ in range(config.num_envs)]
        self.queues = [[] for _ in range(config.num_envs)]
        self.seen = {}

    def __len__(self):
        return sum(map(len, self.rows))

    def add(self, obs, action, reward, next_obs, terminated, truncated, envs=None, extras=None):
        steps = {"obs": obs, "action": action, "reward": reward, "next_obs": next_obs}
        steps |= {"terminated": terminated, "truncated": truncated, "extras": extras or {}}
        steps = self.own(steps)
        for index, env in enumerate(range(self.config.num_envs) if envs is None else envs):
            step = take(steps, index)
            self.queues[env].append(self.stacked(env, step) if self.config.stack else step)
            if step["terminated"] or step["truncated"]:
                self.drain(env)
            elif len(self.queues[env]) == self.config.n_step:
                self.emit(env)

    def own(self, steps):
        return copy.deepcopy(steps)

    def stacked(self, env, step):
        if env not in self.seen:
            pad = step["obs"] if self.config.stack.pad == "repeat" else np.zeros_like(step["obs"])
            self.seen[env] = np.array([*[pad] * self.config.lookback, step["obs"]])
        before = self.seen[env]
        self.seen[env] = np.array([*before[1:], step["next_obs"]])
        return {**step, "obs": before, "next_obs": self.seen[env]}

    def emit(self, env):
        queue, gamma = self.queues[env], self.config.gamma
        row = {
            **queue[0],
            **{name: queue[-1][name] for name in ("next_obs", "terminated", "truncated")},
            "reward": np.polyval([step["reward"] for step in queue[::-1]], gamma),
            "discount": 0.0 if queue[-1]["terminated"] else gamma ** len(queue),
        }
        self.rows[env].append(row)
        del queue[0]

    def drain(self, env):
        self.seen.pop(env, None)
        while self.queues[env]:
            self.emit(env)

    def end_episodes(self, envs=None):
        for env in range(self.config.num_envs) if envs is None else envs:
            self.drain(env)

    def sample(self, n):
        rows = [row for kept in self.rows for row in kept]
        return take(stack(rows), self.rng.integers(len(rows), size=n))

    def save(self, path):
        path.write_bytes(pickle.dumps(vars(self)))

    @classmethod
    def load(cls, path, compute_reward=None):
        buffer = cls.__new__(cls)
        vars(buffer).update(pickle.loads(path.read_bytes()))
        return buffer
