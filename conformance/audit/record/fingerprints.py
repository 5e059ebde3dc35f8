"""Frames as 64-bit keys. A cast keeps a frame's key, and a blank frame's key is 0."""

from functools import lru_cache
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from replayspec.conformance.audit.flatten import Array

BLANK = 0
LONGEST_STACK = 16
_SMALL = 256
"""Up to this size a leaf is a vector, which a buffer might keep as float16."""


class Leaf(NamedTuple):
    """One array of an observation, or one way in which a buffer may keep that array."""

    path: str
    shape: tuple[int, ...]
    is_bytes: bool
    form: Literal["whole", "float16", "last of first axis", "last of last axis"] = "whole"

    @property
    def size(self) -> int:
        """How many values it has."""
        return prod(self.shape)

    @property
    def is_newest_frame(self) -> bool:
        """Whether it is the newest frame of what may be the env's own stack."""
        return self.form.startswith("last")

    def forms(self, is_float: bool) -> list["Leaf"]:
        """This leaf, and the other forms of it that get a key."""
        forms = [self]
        if is_float and self.size <= _SMALL:
            forms.append(self._replace(form="float16"))
        if len(self.shape) > 1 and 1 < self.shape[0] <= LONGEST_STACK:
            forms.append(self._replace(shape=self.shape[1:], form="last of first axis"))
        if len(self.shape) > 2 and 1 < self.shape[-1] <= LONGEST_STACK:
            forms.append(self._replace(shape=self.shape[:-1], form="last of last axis"))
        return forms

    def keys_of_observations(self, whole: Array, frame: int = -1) -> Array:
        """A key for each of an env's own observations, or for one frame of its stacks."""
        if self.is_newest_frame:
            whole = whole[:, frame] if self.form == "last of first axis" else whole[..., frame]
        return self.keys(whole)

    def keys(self, frames: Array) -> Array:
        """A key for each frame, which has this leaf's values in this leaf's order."""
        if self.is_bytes and self.size > _SMALL:
            values = np.ascontiguousarray(frames, np.uint8).reshape(len(frames), self.size)
            return _hashed(values if self.size % 4 else values.view(np.uint32))
        if self.form == "float16":
            frames = frames.astype(np.float16)
        return fingerprint(frames)


def fingerprint(rows: Array) -> Array:
    """A key for each row's values, taken as float32."""
    values = np.add(rows, np.float32(0), dtype=np.float32, order="C")  # Adding 0 turns -0.0 to 0.0.
    return _hashed(values.reshape(len(rows), prod(rows.shape[1:])).view(np.uint32))


def combined(*keys: Array) -> Array:
    """One key for each row of several."""
    return _hashed(np.column_stack([key.astype(np.uint64) for key in keys]).view(np.uint32))


def _hashed(words: Array) -> Array:
    """A random linear map modulo 2**64. Two frames collide with probability below 2**-32."""
    keys: Array = np.einsum("ij,j->i", words, _multipliers(words.shape[1]), dtype=np.uint64)
    return keys


@lru_cache(maxsize=64)
def _multipliers(count: int) -> Array:
    return np.random.default_rng(count).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
