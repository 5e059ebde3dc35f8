"""Recorded frames and steps in words, and as the trajectories that `truth` takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from replayspec.conformance.audit.flatten import Array
from replayspec.conformance.audit.record.fingerprints import BLANK, Leaf
from replayspec.conformance.audit.record.tape import TERMINATED, TRUNCATED, Tape


@dataclass(frozen=True)
class Stretch:
    """An episode from one frame on, for as long as a window can reach. That frame is frame 0."""

    nodes: list[int]
    paid: list[float]
    terminated: bool
    truncated: bool

    @classmethod
    def of(cls, tape: Tape, node: int, n_step: int) -> Self:
        """Read it off the tape."""
        nodes = [each for each in tape.ahead(np.array([node]), n_step)[0].tolist() if each]
        marks = int(tape.marks[nodes[-1]])
        paid = tape.reward[nodes[1:]].tolist()
        return cls(nodes, paid, bool(marks & TERMINATED), bool(marks & TRUNCATED))

    @property
    def length(self) -> int:
        """How many steps it has."""
        return len(self.paid)

    def rewards(self, start: int, stop: int) -> Sequence[float]:
        """Those of the steps from `start` up to `stop`."""
        return self.paid[start:stop]


def place(tape: Tape, node: int, word: str = "frame") -> str:
    """Where a frame, or the step from it, was recorded."""
    lane = tape.lane[node]
    is_one_of_many = np.count_nonzero(tape.owner == tape.owner[lane]) > 1
    env = f" (env {lane - tape.owner[lane]})" if is_one_of_many else ""
    return f"{word} {tape.t[node]} of episode {tape.episode[node]}{env}"


def frame(tape: Tape, node: int) -> str:
    """A frame's place, and its first values unless it is an image."""
    leaf = tape.leaves[0]
    if len(leaf.shape) > 1:
        return place(tape, node)
    return f"{place(tape, node)}: {numbers(tape.shown[node], leaf.size)}"


def frame_with(tape: Tape, leaf: Leaf, key: np.uint64, near: int, brief: bool = False) -> str:
    """The recorded frame with this key. Of several, the one that came closest to `near`."""
    nodes = tape.index(leaf).find(np.array([key]), 100_000)[1]
    if key == BLANK and (leaf.size > 1 or not len(nodes)):
        return "zeros"
    if not len(nodes):
        return "a frame that no env gave"
    return (place if brief else frame)(tape, int(nodes[np.abs(nodes - near).argmin()]))


def numbers(values: Array, size: int | None = None) -> str:
    """A number, or the first few of many."""
    size = size or values.size
    shown = ", ".join(f"{value:.5g}" for value in values.astype(float).ravel()[:3])
    return shown if size == 1 else f"[{shown}{', ...' * (size > 3)}]"


def target(reward: float, discount: float | None, frame: str) -> str:
    """A learning target. A discount of `None` is the learner's own."""
    factor = "gamma" if discount is None else f"{discount:.5g}"
    return f"{reward:.5g}" + (f" + {factor} * V({frame})" if discount != 0 else "")
