"""A returned batch as flat arrays of known shapes."""

from typing import Any, TypeAlias

import numpy as np

from replayspec.conformance.buffers.model.values import Codebook, Part
from replayspec.conformance.kit.arrays import Malformed, column, lookup
from replayspec.spec.profile import Profile
from replayspec.spec.tree import Array, KeyPath

Columns: TypeAlias = dict[KeyPath, Array]
"""Each returned array by its path, such as `("obs", "pixels")` or `("reward",)`."""

_OPTIONAL = ("truncated", "discount", "weight", "chance", "step_id", "episode_id", "t", "env")
PER_DRAW = (("weight",), ("chance",))
"""The fields that have one value for a whole sequence."""
_INTEGERS = ("step_id", "episode_id")


def read_batch(result: Any, codebook: Codebook, profile: Profile, lead: tuple[int, ...]) -> Columns:
    """The fields of a batch whose arrays lead with `lead`: `(n,)`, or `(n, length)`."""
    config = codebook.config
    required = {"reward", "terminated"}
    required |= {"mask"} if len(lead) > 1 and profile.sequence_padding != "never" else set()
    required |= {"discount"} if config.n_step > 1 else set()
    required |= {"episode_id", "t"} if "episode_ids" in profile.features else set()
    required |= {"step_id"} if config.priority and profile.priority_updates == "any_time" else set()
    required |= {"weight"} if config.priority and profile.weights else set()

    columns = {}
    for name, parts in (("action", codebook.action), ("extras", codebook.extras)):
        for part in parts:
            path = (name, *part.path)
            columns[path] = column(result, path, (*lead, *part.field.shape))
    for name in ("obs", "next_obs"):
        for part in codebook.obs:
            columns[name, *part.path] = _frames(result, name, part, codebook, lead)
    for name in ("reward", "terminated", "mask", *_OPTIONAL):
        if name in required or (name in _OPTIONAL and lookup(result, name) is not None):
            shape = lead[:1] if (name,) in PER_DRAW else lead
            array = columns[name,] = column(result, (name,), shape)
            if name in _INTEGERS and array.dtype.kind not in "iu":
                raise Malformed(f"returned {name} as {array.dtype}. Return integers.")
    return columns


def _frames(result: Any, name: str, part: Part, codebook: Codebook, lead: tuple[int, ...]) -> Array:
    stack = codebook.config.stack
    shape = (*lead, *([stack.size] if stack and part.stacked else []), *part.field.shape)
    try:
        return column(result, (name, *part.path), shape)
    except Malformed as error:
        error.about_stack = stack is not None and not error.missing
        raise


def as_declared(array: Array, part: Part) -> Array:
    """The array in its field's dtype, so that a wrong dtype is judged once and not again."""
    with np.errstate(all="ignore"):
        return array.astype(part.field.dtype, copy=False)


def row_keys(columns: Columns, rows: int) -> list[bytes]:
    """Each row's bytes, but for its weight, which may depend on the rest of the batch."""
    flat = [
        np.ascontiguousarray(array).reshape(rows, -1).view(np.uint8)
        for path, array in columns.items()
        if path not in PER_DRAW
    ]
    joined = np.concatenate(flat, axis=1)
    keys: list[bytes] = joined.view(f"V{joined.shape[1]}").ravel().tolist()
    return keys
