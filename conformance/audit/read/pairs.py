"""Each row beside every recorded window that starts from its frame."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.frames import Frames
from replayspec.conformance.audit.record.fingerprints import BLANK
from replayspec.conformance.audit.record.tape import TERMINATED, UNSEEN

MOST_CANDIDATES = 2048
"""A frame that was recorded more often is compared with only so many of its steps."""


class Prints(NamedTuple):
    """The keys under each view of a reading, shaped (rows, frames)."""

    obs: list[Array]
    next_obs: list[Array]
    goals: list[Array]
    own_stacks: list[Array]

    @classmethod
    def of(cls, frames: Frames, table: Columns) -> Self:
        """Fingerprint a table."""
        sides = frames.obs, frames.next_obs, frames.goals, frames.own_stacks
        return cls(*([view.keys(table) for view in side] for side in sides))

    def taken(self, rows: Array) -> "Prints":
        """Those of some rows."""
        return Prints(*([keys[rows] for keys in side] for side in self))

    @property
    def is_blank(self) -> Array:
        """Whether each row has nothing but zeros on both sides."""
        blank: Array = (np.hstack([*self.obs, *self.next_obs]) == BLANK).all(1)
        return blank


@dataclass(frozen=True)
class Pairs:
    """Parallel arrays, sorted by row."""

    row: Array
    path: Array
    """The window's frames, from the row's own. Past the window's end lies nowhere."""
    steps: Array
    """The window's length. It is 0 if the row's frame is the last of its episode."""
    end: Array
    """The window's last frame."""
    obs_fits: Array
    next_fits: Array
    terminates: Array

    @classmethod
    def of(cls, frames: Frames, prints: Prints) -> Self:
        """Every full window, and each shorter one that ends at the row's `next_obs`."""
        tape, n_step = frames.tape, frames.n_step
        row, nodes = tape.index(frames.obs[0].leaf).find(prints.obs[0][:, -1], MOST_CANDIDATES)
        path = tape.ahead(nodes, n_step)
        obs_fits = np.ones(len(row), bool)
        for view, keys in zip(frames.obs[1:], prints.obs[1:], strict=True):
            obs_fits &= tape.keys[view.leaf][nodes] == keys[row, -1]
        fits = path > 0
        for view, keys in zip(frames.next_obs, prints.next_obs, strict=True):
            fits &= tape.keys[view.leaf][path] == keys[row, -1, None]
        fits |= tape.marks[path] & UNSEEN > 0
        fits[:, 0] = False
        windows = fits.copy()
        windows[np.arange(len(row)), np.count_nonzero(path, axis=1) - 1] = True
        pair, steps = np.nonzero(windows)
        end = path[pair, steps]
        terminates = (tape.marks[end] & TERMINATED > 0) & (steps > 0)
        path = np.where(np.arange(n_step + 1) <= steps[:, None], path[pair], 0)
        return cls(row[pair], path, steps, end, obs_fits[pair], fits[pair, steps], terminates)

    def __getitem__(self, which: Array) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[which] for f in fields(self)})

    def __len__(self) -> int:
        return len(self.row)

    @property
    def node(self) -> Array:
        """The frame that each window starts from."""
        return self.path[:, 0]

    @property
    def firsts(self) -> Array:
        """Where each row's pairs begin."""
        return np.flatnonzero(np.diff(self.row, prepend=-1))

    def any(self, holds: Array) -> Array:
        """For each row that has pairs, whether this holds for one of them."""
        return np.logical_or.reduceat(holds, self.firsts) if len(self) else holds

    def spread(self, holds: Array) -> Array:
        """For each pair, whether this holds for any pair of its row."""
        return np.repeat(self.any(holds), np.diff(self.firsts, append=len(self)))
