"""Runs a buffer rule's worked example, as the site's page on examples defines it."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np

from replayspec import BufferConfig
from replayspec.conformance.buffers.judges.statistics import is_surprising
from replayspec.spec.rules.calls import SCRIBBLE, STORED_GOAL
from replayspec.spec.tree import leaves

ID_COLUMNS = ("step_id", "episode_id")
GOAL_COLUMNS = {"goal": "obs", "next_goal": "next_obs"}


def run_example(factory, example, folder):
    """Raise `AssertionError` unless the example's last call gives its table."""
    columns = [name for name in example.expected[0] if name != "chance"]
    draws = 4096 if "chance" in example.expected[0] else 2048
    player = Player(factory, BufferConfig(**example.given), folder / "checkpoint", draws)
    for call in example.calls:
        arguments = dict(call)
        player.name = arguments.pop("buffer", "main")
        found = getattr(player, arguments.pop("call"))(**arguments)
    lines = [line for result in found for line in zip(*(result(c) for c in columns), strict=True)]
    counts = Counter(_frozen(line) for line in lines)
    if example.calls[-1]["call"] == "episodes":
        assert len(counts) == len(lines), "an episode is listed twice"
    _match(counts, columns, example.expected)


def _match(counts, columns, expected):
    def values(line):
        return tuple(v for name, v in zip(columns, line, strict=True) if name not in ID_COLUMNS)

    wanted = {values(_frozen([row[name] for name in columns])): row for row in expected}
    assert Counter(map(values, counts)) == Counter(wanted.keys())
    for line, count in counts.items():
        if chance := wanted[values(line)].get("chance"):
            assert not is_surprising(count, counts.total(), float(Fraction(chance))), line
    for name in set(ID_COLUMNS) & set(columns):
        pairs = {(wanted[values(line)][name], line[columns.index(name)]) for line in counts}
        letters, ids = zip(*pairs, strict=True)
        assert len(set(letters)) == len(set(ids)) == len(pairs), pairs


def _frozen(value):
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    return round(value, 4) if isinstance(value, float) else value


def _column(batch, name):
    if name in GOAL_COLUMNS:
        return batch[GOAL_COLUMNS[name]]["desired_goal"].tolist()
    if name.endswith("_dtype"):
        return [batch[name.removesuffix("_dtype")].dtype.name] * len(batch)
    field = batch[name] if name in batch else batch.extras[name]
    return (field["observation"] if isinstance(field, dict) else field).tolist()


def _steps(batch):
    """The frame from which each row's step starts."""
    return np.array(_column(batch, "obs")).reshape(len(batch), -1)[:, -1]


def _table(batch):
    return lambda name: _column(batch, name)


def _line(record):
    return lambda name: [np.asarray(record[name]).tolist()]


class Player:
    """One method for each call. A read returns functions from a column's name to its cells."""

    def __init__(self, factory, config, path, draws):
        self.factory, self.config, self.path, self.draws = factory, config, path, draws
        self.name = "main"
        self.buffers, self.handles = {}, {}
        self.passed, self.returned, self.samples = [], [], []
        self.functions = {"compute_reward": np.subtract} if config.hindsight else {}

    @property
    def buffer(self):
        return self._named(self.name)

    def _named(self, name):
        if name not in self.buffers:
            self.buffers[name] = self.factory(self.config, **self.functions)
        return self.buffers[name]

    def _obs(self, frame, goal):
        if not self.config.hindsight:
            return np.array([frame], self.config.obs.dtype)
        fields = {"observation": frame, "achieved_goal": frame, "desired_goal": goal}
        return {name: np.array([value]) for name, value in fields.items()}

    def _draw(self, **beta):
        batch = self.buffer.sample(self.draws, **beta)
        ids = zip(_steps(batch).tolist(), batch.step_id.tolist(), strict=True)
        self.handles |= {(self.name, step): id for step, id in ids}
        return batch

    def play(self, frames, actions=None, rewards=None, extras=None, goals=None, end=None, env=0):
        goals = goals or [STORED_GOAL] * len(frames)
        for t in range(len(frames) - 1):
            ending = end if t == len(frames) - 2 else None
            step = {
                "obs": self._obs(frames[t], goals[t]),
                "action": np.array([actions[t] if actions else 0]),
                "reward": np.float32([rewards[t] if rewards else 0]),
                "next_obs": self._obs(frames[t + 1], goals[t + 1]),
                "terminated": np.array([ending in ("terminated", "both")]),
                "truncated": np.array([ending in ("truncated", "both")]),
            }
            if extras:
                step["extras"] = {name: np.array([each[t]]) for name, each in extras.items()}
            if self.config.num_envs > 1:
                step["envs"] = np.array([env])
            self.buffer.add(**step)
            self.passed.append(step)

    def count(self, first, last, end=None):
        self.play(range(first, last + 1), end=end)

    def end_episodes(self, envs=None):
        self.buffer.end_episodes(envs)

    def clear(self):
        self.buffer.clear()

    def update_priorities(self, steps, values):
        if any((self.name, step) not in self.handles for step in steps):
            self._draw()
        ids = np.array([self.handles[self.name, step] for step in steps])
        self.passed.append({"step_ids": ids, "values": np.float64(values)})
        self.buffer.update_priorities(**self.passed[-1])

    def update(self):
        self.buffer.update(self._named("source"))

    def save(self):
        self.buffer.save(self.path)

    def load(self):
        self.buffers[self.name] = self.factory.load(self.path, **self.functions)

    def build(self, seed=None, compute_terminated=False):
        if compute_terminated:
            self.functions["compute_terminated"] = np.equal
        config = self.config if seed is None else self.config.replace(seed=seed)
        self.buffers[self.name] = self.factory(config, **self.functions)

    def scribble(self, on):
        for record in self.passed if on == "arguments" else self.returned:
            for _, leaf in leaves(record):
                if isinstance(leaf, np.ndarray):
                    leaf[...] = SCRIBBLE

    def seed_globals(self, seed):
        random.seed(seed)
        np.random.seed(seed)

    def sample(self, step=None, **beta):
        batch = self._draw(**beta)
        self.samples.append(batch)
        self.returned.append(batch.to_dict())
        return [_table(batch if step is None else batch[_steps(batch) == step])]

    def batches(self, n, step=None):
        drawn = (self.buffer.sample(n) for _ in range(self.draws // 2))
        kept = [batch for batch in drawn if step is None or _steps(batch)[0] == step]
        return [lambda name: [_column(batch, name) for batch in kept]]

    def sample_sequences(self, length, burn_in):
        return [_table(self.buffer.sample_sequences(self.draws, length, burn_in))]

    def episodes(self):
        episodes = [vars(episode) for episode in self.buffer.episodes()]
        self.returned += episodes
        return [_line(episode) for episode in episodes]

    def episode(self, step):
        batch = self._draw()
        return [_line(vars(self.buffer.episode(batch.episode_id[_steps(batch) == step][0])))]

    def size(self):
        return [_line({"len": len(self.buffer)})]

    def seen(self):
        return [_table(batch) for batch in self.samples]

    def compare(self):
        first, second = (_steps(batch) for batch in self.samples[-2:])
        return [_line({"same": np.array_equal(first, second)})]

    def arguments(self):
        return [_line(self.passed[-1])]
