"""Any nest of containers, arrays and tensors, as named NumPy arrays that are ours to keep."""

from collections import deque
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Columns: TypeAlias = dict[str, Array]

PRESENT = "<present>"
"""The column that tells steps from padding, where sequences differ in length."""
_MOST_FIELDS = 12
"""A longer tuple or list holds rows, not fields."""
_DEEPEST = 6
_SCALARS = (bool, int, float, np.generic)


def copied(value: Any) -> Array:
    """A copy of a number, an array or a tensor on any device."""
    if type(value) is np.ndarray:
        return value.copy()
    if hasattr(value, "detach"):
        # Copy first: `numpy()` would forbid resizing the caller's own tensor.
        value = value.detach().to("cpu", copy=True)
        is_short = value.element_size() == 2 and value.is_floating_point()  # NumPy lacks bfloat16.
        return np.asarray((value.float() if is_short else value).numpy())
    return np.array(value)


def fields(value: Any) -> dict[str, Any] | None:
    """The parts of a container by name, or `None` if it is not one."""
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if value is None or isinstance(value, (*_SCALARS, str, bytes)) or callable(value):
        return None
    if hasattr(value, "_fields"):
        return {name: getattr(value, name) for name in value._fields}
    if _is_sequence(value):
        return {str(place): part for place, part in enumerate(value)}
    if hasattr(value, "keys"):
        return {str(key): value[key] for key in value.keys()}  # noqa: SIM118 (batches iterate rows)
    if hasattr(value, "__array__"):
        return None
    names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


def flatten(batch: Any, path: str = "", depth: int = 0) -> Columns:
    """The numeric columns of a batch, be it a record of columns or a list of rows."""
    if depth > _DEEPEST or batch is None:
        return {}
    if type(batch).__name__ == "Tensor":
        return _numeric(path, copied(batch))
    if _is_sequence(batch):
        if _holds_rows(batch):
            return gather(batch, path, depth)
        if depth == 0 and _holds_short_columns(batch):
            return _merged(gather(part, str(place), 1) for place, part in enumerate(batch))
    parts = fields(batch)
    if parts is None:
        return _numeric(path, copied(batch))
    return _merged(flatten(part, _joined(path, name), depth + 1) for name, part in parts.items())


def gather(rows: Sequence[Any] | Array, path: str = "", depth: int = 0) -> Columns:
    """Columns from rows. A value of `None`, as for the frame after a termination, becomes NaN."""
    first = next((row for row in rows if row is not None), None)
    if first is None or depth > _DEEPEST:
        return {}
    if _is_sequence(first) and _is_episode(first):
        return _padded([gather(row, path, depth + 1) for row in rows])
    parts = fields(first)
    is_vector = path and _is_sequence(first) and all(isinstance(x, _SCALARS) for x in first)
    if parts is None or is_vector:
        return _numeric(path, _stacked(rows, first))
    split = [fields(row) or {} for row in rows]
    if _length(split[0]) > 1 and len({_length(row) for row in split} - {0}) > 1:
        return _padded([_by_step(flatten(row, path, depth + 1)) for row in rows])
    return _merged(
        gather([row.get(name) for row in split], _joined(path, name), depth + 1) for name in parts
    )


def _stacked(rows: Sequence[Any] | Array, first: Any) -> Array:
    shape = copied(first).shape
    missing = np.full(shape, np.nan, np.float32)
    if isinstance(first, (*_SCALARS, np.ndarray)):
        values = [missing if row is None else row for row in rows]
    else:
        values = [missing if row is None else copied(row) for row in rows]
    try:
        return np.array(values)
    except ValueError:  # Some are shaped (1,) and some (), or these are episodes.
        arrays = [np.asarray(value) for value in values]
        if all(array.size == missing.size for array in arrays):
            return np.array([array.reshape(shape) for array in arrays])
        return np.empty(0, object)


def _length(parts: dict[str, Any]) -> int:
    """How many steps a record has if it is a whole episode in columns, and otherwise 0."""
    shapes: list[Any] = [getattr(part, "shape", ()) for part in parts.values()]
    lengths = [shape[0] for shape in shapes if len(shape)]
    return min(lengths) if len(lengths) >= 3 and max(lengths) - min(lengths) <= 1 else 0


def _by_step(episode: Columns) -> Columns:
    """An episode's columns, of which one with the final frame becomes two."""
    length = min(len(column) for column in episode.values() if column.ndim)
    columns: Columns = {}
    for name, column in episode.items():
        if column.shape[:1] == (length + 1,):
            columns |= {f"{name}[:-1]": column[:-1], f"{name}[1:]": column[1:]}
        elif column.ndim:
            columns[name] = column
    return columns


def _padded(sequences: list[Columns]) -> Columns:
    lengths = np.array([len(next(iter(each.values()), ())) for each in sequences])
    present = np.arange(lengths.max()) < lengths[:, None]
    columns = {PRESENT: present}
    for name in sequences[0]:
        like = sequences[0][name]
        steps = np.concatenate(
            [
                each.get(name, np.full((length, *like.shape[1:]), np.nan, np.float32))
                for each, length in zip(sequences, lengths, strict=True)
            ]
        )
        columns[name] = np.zeros((*present.shape, *steps.shape[1:]), steps.dtype)
        columns[name][present] = steps
    return columns


def _is_sequence(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and value.ndim == 1
    return isinstance(value, list | tuple | deque) and not hasattr(value, "_fields")


def _is_episode(value: Any) -> bool:
    """Whether a sequence holds transitions, as opposed to the fields of one."""
    return len(value) > 0 and all(len(fields(step) or ()) >= 3 for step in value)


def _holds_rows(value: Any) -> bool:
    if len(value) > _MOST_FIELDS or all(isinstance(row, _SCALARS) for row in value):
        return True
    if len({type(row) for row in value}) > 1 or not (first := fields(value[0])):
        return False
    if _is_sequence(value[0]) and _is_episode(value[0]):
        return all(_is_sequence(row) and _is_episode(row) for row in value)
    if isinstance(value, list) and len(value) > 1 and _length(first):
        return all((fields(row) or {}).keys() == first.keys() for row in value)
    # A transition has a number of its own, such as its reward, beside fields of other kinds.
    has_number = any(isinstance(part, _SCALARS) for part in first.values())
    return has_number and len({type(part) for part in first.values()}) > 1


def _holds_short_columns(value: Any) -> bool:
    """Whether this is what `zip(*rows)` makes of a few rows."""
    return len(value) > 2 and all(_is_sequence(x) and len(x) == len(value[0]) for x in value)


def _numeric(path: str, array: Array) -> Columns:
    return {path: array} if array.dtype.kind in "biuf" and array.size else {}


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _merged(parts: Any) -> Columns:
    return {name: array for part in parts for name, array in part.items()}
