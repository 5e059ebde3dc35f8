"""One env's part of a vector env's info: a dict of columns, or a list with a dict for each env."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from replayspec.spec.errors import InputError, suggestion

REQUIRED = object()
"""In place of an info key's default: every step must have the key."""


def has(info: Any, key: str) -> bool:
    """Whether any env's info has the key."""
    return key in info if isinstance(info, Mapping) else any(key in own for own in info)


def entry(info: Any, key: str, env: int) -> Any:
    """One env's value for a key that it has."""
    return _row(info[key], env) if isinstance(info, Mapping) else info[env][key]


def columns(
    info: Any, defaults: Mapping[str, Any], envs: Iterable[int], reset: Collection[int]
) -> dict[str, list[Any]]:
    """A copy of each key's value in the step that each of `envs` took.

    The envs in `reset` were reset within that step, so their top level describes the reset.
    """
    values: dict[str, list[Any]] = {key: [] for key in defaults}
    for env in envs:
        if isinstance(info, Mapping):
            source = info.get("final_info", {}) if env in reset else info
            own = {key: _row(source[key], env) for key in defaults if _is_set(source, key, env)}
        else:
            source = own = info[env].get("final_info", {}) if env in reset else info[env]
        for key, default in defaults.items():
            if key not in own and default is REQUIRED:
                raise _missing_error(key, source)
            values[key].append(deepcopy(own[key]) if key in own else default)
    return values


@contextmanager
def keeping_fractions(env: Any) -> Iterator[None]:
    """Inside the block, a Gymnasium vector env joins its sub-envs' infos without rounding them.

    It gives a column the type of its first value. So where one FrozenLake resets with a `prob` of
    1, the 1/3 of each later one would become 0.
    """

    def add_info(joined: dict[str, Any], own: dict[str, Any], index: int) -> Any:
        for key in own.keys() & joined.keys():
            column, value = joined[key], own[key]
            is_whole = isinstance(column, np.ndarray) and column.dtype.kind in "biu"
            if is_whole and isinstance(value, int | float | np.number | np.ndarray):
                joined[key] = column.astype(np.promote_types(column.dtype, np.asarray(value).dtype))
        return type(env)._add_info(env, joined, own, index)

    env._add_info = add_info
    try:
        yield
    finally:
        del env._add_info


def _is_set(info: Mapping[str, Any], key: str, env: int) -> bool:
    return key in info and (f"_{key}" not in info or bool(info[f"_{key}"][env]))


def _row(column: Any, env: int) -> Any:
    """One env's part of a column, without the masks that Gymnasium adds to nested dicts."""
    if not isinstance(column, dict):
        return column[env]
    return {
        key: _row(part, env)
        for key, part in column.items()
        if not (key.startswith("_") and key[1:] in column)
    }


def _missing_error(key: str, info: Mapping[str, Any]) -> InputError:
    others = [name for name in info if name != key and not name.startswith("_")]
    hint = f" {suggestion(key, others)}" if others else ""
    return InputError(
        f"info_keys: a step's info has no {key!r}.{hint} For a key that only some steps "
        f"have, give a default: info_keys={{{key!r}: 0}}."
    )
