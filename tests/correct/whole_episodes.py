"""Buffers that make room by dropping their oldest episode."""

import copy
import itertools

import numpy as np

from replayspec import Episode, Profile
from replayspec.spec.tree import stack, take
from tests.correct.ring import Ring


class EpisodePool:
    """Lists of steps in one pool for all envs. The last episode left stays, however long."""

    profile = Profile(
        features={"partial_add", "dict_obs", "n_step", "episode_ids", "episodes", "cut", "len"},
        capacity_split="shared",
        eviction="episode",
        oversized="kept",
    )

    def __init__(self, config, compute_reward=None):
        self.config = config
        self.rng = np.random.default_rng()
        self.ids = itertools.count(1000, 7)
        self.pool = {}
        self.playing = {}

    def __len__(self):
        return sum(map(len, self.pool.values()))

    def add(self, obs, action, reward, next_obs, terminated, truncated, envs=None):
        steps = {"obs": obs, "action": action, "reward": reward, "next_obs": next_obs}
        steps = copy.deepcopy({**steps, "terminated": terminated, "truncated": truncated})
        for index, env in enumerate(range(self.config.num_envs) if envs is None else envs):
            id, t = self.playing.pop(env, None) or (next(self.ids), 0)
            step = {**take(steps, index), "episode_id": id, "t": t, "env": env}
            self.pool.setdefault(id, []).append(step)
            if not (step["terminated"] or step["truncated"]):
                self.playing[env] = id, t + 1
            while len(self) > self.config.capacity and len(self.pool) > 1:
                self.evict()

    def evict(self):
        del self.pool[next(iter(self.pool))]

    def end_episodes(self, envs=None):
        for env in list(self.playing) if envs is None else envs:
            self.playing.pop(env, None)

    def sample(self, n):
        n_step = self.config.n_step
        windows = [run[at : at + n_step] for run in self.pool.values() for at in range(len(run))]
        return take(stack([*map(self.row, windows)]), self.rng.integers(len(windows), size=n))

    def row(self, window):
        gamma, last = self.config.gamma, window[-1]
        return {
            **window[0],
            **{name: last[name] for name in ("next_obs", "terminated", "truncated")},
            "reward": sum(gamma**k * float(step["reward"]) for k, step in enumerate(window)),
            "discount": 0.0 if last["terminated"] else gamma ** len(window),
        }

    def episodes(self):
        return [self.episode(id) for id in reversed(self.pool)]

    def episode(self, id):
        run = self.pool[id]
        return Episode(
            id=id,
            env=run[0]["env"],
            t_start=run[0]["t"],
            observations=stack([run[0]["obs"], *(step["next_obs"] for step in run)]),
            actions=stack([step["action"] for step in run]),
            rewards=stack([step["reward"] for step in run]),
            terminated=run[-1]["terminated"],
            truncated=run[-1]["truncated"],
        )


class EpisodeRing(Ring):
    """A ring that forgets a whole episode when it overwrites its first slot."""

    profile = Profile(features=Ring.profile.features, eviction="episode")

    def claim(self, env):
        if self.size[env] == self.room:
            oldest = self.runs(env)[0]
            if self.data["episode_id"][oldest[0]] != self.open[env]["episode_id"]:
                self.size[env] -= len(oldest)
                for slot in oldest:
                    self.tree.set(slot, 0)
        return super().claim(env)
