"""Reading a checkpoint. Checksums catch damage, and the checks here a file that contradicts itself.

What passes is a state that a buffer could have reached, so a buffer restores it unchecked.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import IO

import numpy as np
from pydantic import ValidationError

from replayspec.runtime.checkpoint.archive import Archive
from replayspec.runtime.checkpoint.format import (
    COUNT,
    ENV_COLUMNS,
    HEADER,
    VERSION,
    WATCH,
    Header,
    step_columns,
)
from replayspec.runtime.end_verdicts import Watch
from replayspec.runtime.exchange import EnvState, Span
from replayspec.runtime.validation import checked_path
from replayspec.spec.counts import MAX_COUNT
from replayspec.spec.errors import CheckpointError, MissingCheckpointError
from replayspec.spec.model import explain
from replayspec.spec.tree import leaves, take


class Checkpoint:
    """An open checkpoint. It has been checked whole only once `spans` is exhausted."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.archive = Archive(file, name)
        self.header = self._read_header()
        self.config = self.header.config
        self.envs = {
            column: self.archive.column(f"envs/{column}", COUNT, self.config.num_envs)
            for column in ENV_COLUMNS
        }
        self.steps: int = sum(self.envs["steps_kept"].tolist())
        self.episodes: int = sum(self.envs["episodes_kept"].tolist())
        self._check_envs()
        self.states = self._read_states()

    def _read_header(self) -> Header:
        content = self.archive.read(HEADER)
        try:
            fields = json.loads(content)
        except (ValueError, RecursionError):
            raise self.archive.damaged(f"{HEADER} is not JSON") from None
        version = fields.get("version") if isinstance(fields, dict) else None
        if type(version) is not int:
            raise self.archive.damaged(f"{HEADER} names no version")
        if version > VERSION:
            raise self.archive.refusal(
                f"has format version {version}, which is newer than this release's {VERSION}. "
                "Upgrade replayspec."
            )
        try:
            return Header.model_validate(fields)
        except ValidationError as error:
            raise self.archive.damaged(f"{HEADER} is invalid ({explain(error)})") from None

    def _check_envs(self) -> None:
        config, require = self.config, self.archive.require
        added, kept, begun, episodes, open_t, expects_reset = self.envs.values()
        for name, column in self.envs.items():
            require(column.min() >= 0 and column.max() <= 2 * MAX_COUNT, f"{name} is out of range")
        require(int(added.max()) * config.num_envs <= MAX_COUNT, "steps_added is out of range")
        require(int(kept.max()) <= config.env_capacity, "an env keeps more steps than fit")
        require(
            np.all((episodes <= kept) & (kept <= added) & (episodes <= begun) & (begun <= added))
            and np.all((open_t == 0) | (begun > 0)),
            "the counts of steps and episodes disagree",
        )
        require(
            expects_reset.max() <= (config.autoreset != "none"),
            "an env expects a reset-only row that cannot come",
        )
        step_bytes = sum(field.nbytes for _, field in leaves(step_columns(config)))
        require(step_bytes <= MAX_COUNT, "its config has a field that no array can hold")
        require(self.steps * step_bytes <= self.archive.size, "it claims more steps than it has")

    def _read_states(self) -> list[EnvState]:
        """Each env's state before its oldest kept step, from which `spans` leads to the present."""
        envs, config = self.envs, self.config
        open_t = np.where(envs["steps_kept"] == 0, envs["open_t"], 0)
        frames = np.where(open_t > 0, np.minimum(open_t, config.lookback) + 1, 0)
        frame_ends, final_ends = np.cumsum(frames), np.cumsum(envs["expects_reset"])
        open_frames = self.archive.column("envs/open_frames", config.obs, int(frame_ends[-1]))
        finals = self.archive.column("envs/final_obs", config.obs, int(final_ends[-1]))
        states, watches = [], self._read_watches()
        for env in range(config.num_envs):
            state = EnvState(
                steps_added=int(envs["steps_added"][env] - envs["steps_kept"][env]),
                episodes_begun=int(envs["episodes_begun"][env] - envs["episodes_kept"][env]),
                open_t=int(open_t[env]),
                watch=watches[env],
            )
            if state.open_t:
                end = frame_ends[env]
                state.open_frames = take(open_frames, slice(end - frames[env], end))
            if envs["expects_reset"][env]:
                state.final_obs = take(finals, final_ends[env] - 1)
            states.append(state)
        return states

    def _read_watches(self) -> list[Watch]:
        if not self.header.has_watch:
            return [Watch()] * self.config.num_envs
        table = self.archive.column("envs/watch", WATCH, self.config.num_envs)
        self.archive.require(0 <= table.min() <= table.max() <= MAX_COUNT, "watch is out of range")
        return [Watch(*row) for row in table.tolist()]

    def closed_envs(self) -> list[int]:
        """The envs whose next step begins an episode."""
        envs: list[int] = np.flatnonzero(self.envs["open_t"] == 0).tolist()
        return envs

    def spans(self) -> Iterator[tuple[int, Span]]:
        """Every kept step, with its env: env by env, oldest first. Call it once."""
        require = self.archive.require
        parts = (self._read_part(f"steps/{index}") for index in count())
        rest = None
        for env, steps_left in enumerate(self.envs["steps_kept"].tolist()):
            episodes_left, next_t = int(self.envs["episodes_kept"][env]), 0
            while steps_left:
                span, rest = self._split(rest or next(parts), steps_left)
                next_t = self._follow(span, next_t)
                steps_left -= len(span)
                episodes_left -= len(span.starts)
                require(episodes_left >= 0, f"env {env} has more episodes than it claims")
                yield env, span
            require(episodes_left == 0, f"env {env} has fewer episodes than it claims")
            if self.envs["steps_kept"][env]:
                require(self.envs["open_t"][env] in (0, next_t), f"env {env} has the wrong open_t")
        require(rest is None, "it has more steps than it claims")
        self.archive.require_all_read()

    def _read_part(self, folder: str) -> Span:
        config, require = self.config, self.archive.require
        layouts = step_columns(config)
        reward = self.archive.column(f"{folder}/reward", layouts.pop("reward"))
        columns = {
            name: self.archive.column(f"{folder}/{name}", layout, len(reward))
            for name, layout in layouts.items()
        }
        for flag in ("terminated", "truncated"):  # Compiled code needs a true flag to be 1.
            columns[flag] = columns[flag].view(np.uint8) != 0
        require(len(reward) and np.isfinite(reward).all(), f"{folder} lacks finite rewards")
        if config.priority:
            # The margin allows for a power that rounds differently on another machine.
            mass, most = columns["mass"], self.header.largest_priority**config.priority.alpha
            require(np.all((mass >= 0) & (mass <= most * 1.001)), f"{folder}/mass is out of range")

        starts = self.archive.column(f"{folder}/starts", COUNT)
        t_starts = self.archive.column(f"{folder}/t_starts", COUNT, len(starts))
        edges = np.concatenate([[-1], starts, [len(reward)]])
        require(np.all(edges[:-1] < edges[1:]), f"{folder}/starts is out of order")
        require(np.all((t_starts >= 0) & (t_starts <= MAX_COUNT)), f"{folder} has a wrong t")
        frames = int(np.sum(np.minimum(t_starts, config.lookback) + 1))
        first_frames = self.archive.column(f"{folder}/first_frames", config.obs, frames)
        return Span(
            reward=reward, starts=starts, t_starts=t_starts, first_frames=first_frames, **columns
        )

    def _split(self, span: Span, steps: int) -> tuple[Span, Span | None]:
        """The first `steps` steps, and any that remain."""
        if len(span) <= steps:
            return span, None
        episodes = int(np.searchsorted(span.starts, steps))
        frames = int(np.sum(np.minimum(span.t_starts[:episodes], self.config.lookback) + 1))
        cuts = dict.fromkeys(step_columns(self.config), steps)
        cuts |= {"starts": episodes, "t_starts": episodes, "first_frames": frames}
        head = Span(**{name: take(getattr(span, name), slice(cuts[name])) for name in cuts})
        tail = Span(**{name: take(getattr(span, name), slice(cuts[name], None)) for name in cuts})
        return head, replace(tail, starts=tail.starts - steps)

    def _follow(self, span: Span, next_t: int) -> int:
        """The `t` of the step that could continue `span`, or 0, given the same for the last one."""
        ended = span.terminated | span.truncated
        needs_start = np.concatenate([[next_t == 0], ended[:-1]])
        needs_start[span.starts] = False
        self.archive.require(not needs_start.any(), "a step belongs to no episode")
        if ended[-1]:
            return 0
        if len(span.starts):
            next_t = int(span.t_starts[-1] - span.starts[-1])
        return next_t + len(span)


@contextmanager
def open_checkpoint(path: str | os.PathLike[str]) -> Iterator[Checkpoint]:
    """The checkpoint in a file."""
    path = checked_path(path)
    with _open(path) as file:
        yield Checkpoint(file, str(path))


def _open(path: Path) -> IO[bytes]:
    try:
        if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
            raise CheckpointError(f"{path} is not a checkpoint: it is a folder or a device.")
        return path.open("rb")
    except FileNotFoundError as error:
        raise MissingCheckpointError(error.errno, "No such checkpoint", str(path)) from None
    except OSError as error:
        raise CheckpointError(f"{path} cannot be read: {error.strerror}.") from error
