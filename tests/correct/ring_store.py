"""The writing half of `Ring`: flat columns, in which each env owns a run of slots."""

import numpy as np

from replayspec.spec.tree import map_tree, take

STEP = ("obs", "action", "reward", "next_obs", "terminated", "truncated", "extras")


class RingStore:
    def __init__(self, config):
        self.config = config
        self.room = self.room_per_env()
        self.slots = self.room * config.num_envs
        self.head = np.zeros(config.num_envs, np.int64)
        self.size = np.zeros(config.num_envs, np.int64)
        self.steps_made = self.episodes_made = 0
        self.open = {}
        self.data = {
            name: map_tree(self.column, layout)
            for name, layout in self.layouts().items()
            if layout is not None
        }
        self.data |= {name: np.zeros(self.slots, kind) for name, kind in self.scalars().items()}
        self.data["earlier"] = map_tree(
            lambda column: np.repeat(column[:, None], config.lookback, axis=1), self.data["obs"]
        )

    def room_per_env(self):
        return self.config.env_capacity

    def layouts(self):
        obs, action, extras = self.config.obs, self.config.action, self.config.extras
        return {"obs": obs, "next_obs": obs, "action": action, "extras": extras}

    def scalars(self):
        flags = dict.fromkeys(("terminated", "truncated", "first", "last"), bool)
        counts = dict.fromkeys(("step_id", "episode_id", "t", "env"), np.int64)
        return {"reward": np.float32, **flags, **counts}

    def column(self, field):
        return np.zeros((self.slots, *field.shape), field.dtype)

    def __len__(self):
        return int(self.size.sum())

    def add(self, obs, action, reward, next_obs, terminated, truncated, envs=None, extras=None):
        values = (obs, action, reward, next_obs, terminated, truncated, extras or {})
        steps = dict(zip(STEP, values, strict=True))
        for index, env in enumerate(self.listed(envs)):
            self.append(env, take(steps, index))

    def listed(self, envs):
        return range(self.config.num_envs) if envs is None else [int(env) for env in envs]

    def append(self, env, step):
        if env not in self.open:
            self.begin(env, 0, self.blank_frames())
        episode = self.open[env]
        marks = {"step_id": self.new_step_id(env), "env": env, "last": False}
        self.write(self.claim(env), {**step, **episode, **marks})
        episode.update(t=episode["t"] + 1, first=False)
        if self.config.lookback:
            episode["earlier"] = map_tree(self.push, episode["earlier"], step["obs"])
        if self.ends_episode(step):
            self.close(env)

    def push(self, frames, frame):
        return np.concatenate([frames[1:], frame[None]])

    def blank_frames(self):
        return map_tree(lambda column: np.zeros_like(column[0]), self.data["earlier"])

    def begin(self, env, t, earlier):
        id = self.new_episode_id(env)
        self.open[env] = {"episode_id": id, "t": t, "earlier": earlier, "first": True}

    def new_step_id(self, env):
        self.steps_made += 1
        return self.steps_made

    def new_episode_id(self, env):
        self.episodes_made += 1
        return self.episodes_made

    def ends_episode(self, step):
        return step["terminated"] or step["truncated"]

    def claim(self, env):
        slot = env * self.room + self.head[env]
        self.head[env] = (self.head[env] + 1) % self.room
        self.size[env] = min(self.size[env] + 1, self.room)
        return slot

    def write(self, slot, step):
        def put(column, value):
            column[slot] = value

        for name, value in step.items():
            map_tree(put, self.data[name], value)

    def close(self, env):
        if self.open.pop(env, None) and self.size[env]:
            self.data["last"][self.newest(env)] = True

    def end_episodes(self, envs=None):
        for env in self.listed(envs):
            self.close(env)

    def clear(self):
        self.head[:] = self.size[:] = 0

    def update(self, other):
        self.close_before_update()
        for env in range(other.config.num_envs):
            for run in self.runs_to_copy(other, env):
                self.copy_run(other, env, run)

    def close_before_update(self):
        self.end_episodes()

    def runs_to_copy(self, other, env):
        return other.runs(env)

    def copy_run(self, other, env, run):
        self.begin_copy(env, take(other.data, run[:1]))
        for slot in run:
            self.append(env, self.step_to_copy(other, slot))
        self.close_copy(env)

    def begin_copy(self, env, first):
        self.begin(env, int(first["t"][0]), take(first["earlier"], 0))

    def step_to_copy(self, other, slot):
        return {name: take(other.data[name], slot) for name in STEP}

    def close_copy(self, env):
        self.close(env)

    def newest(self, env):
        return env * self.room + (self.head[env] - 1) % self.room

    def oldest(self, env):
        return env * self.room + (self.head[env] - self.size[env]) % self.room

    def shift(self, slots, by):
        return slots - slots % self.room + (slots + by) % self.room

    def kept_in(self, env):
        """The env's slots, oldest first."""
        return self.shift(self.oldest(env), np.arange(self.size[env]))

    def kept(self):
        return np.concatenate([self.kept_in(env) for env in range(self.config.num_envs)])

    def runs(self, env):
        """The slots of each of the env's episodes."""
        slots = self.kept_in(env)
        parts = np.split(slots, np.flatnonzero(self.data["last"][slots]) + 1)
        return [part for part in parts if len(part)]

    def has_next(self, slots):
        return ~self.data["last"][slots] & (slots != self.newest(slots // self.room))

    def has_previous(self, slots):
        return ~self.data["first"][slots] & (slots != self.oldest(slots // self.room))
