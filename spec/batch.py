"""`Batch`: the rows that a buffer returns."""

from collections.abc import Iterator, KeysView
from typing import Any

import numpy as np

from replayspec.spec.tree import Array, Tree, map_tree, take


class Batch:
    """Rows in columns. Fields are read by attribute or by key, rows by index or by iteration."""

    obs: Tree
    """What the agent saw."""
    action: Tree
    """What it did."""
    reward: Array
    """The discounted sum of the window's rewards, as float32."""
    next_obs: Tree
    """What it saw after the window's last step."""
    terminated: Array
    """Whether the window's last step reached a terminal state."""
    truncated: Array
    """Whether the window's last step was cut off, as by a time limit."""
    discount: Array
    """The factor in `reward + discount * value(next_obs)`, as float32."""
    weight: Array
    """The importance weight, as float32. It is 1 without priorities."""
    step_id: Array
    """The step's handle for `get` and `update_priorities`."""
    episode_id: Array
    """The episode's handle for `episode`."""
    t: Array
    """The step's place in its episode, from 0."""
    env: Array
    """The env that took the step."""
    extras: dict[str, Tree]
    """The step's further values."""
    mask: Array
    """In sequences only: which positions hold a step."""

    def __init__(self, **fields: Tree) -> None:
        self.__dict__ = fields

    def keys(self) -> KeysView[str]:
        """The names of the fields."""
        return self.__dict__.keys()

    def __contains__(self, key: object) -> bool:
        return key in self.__dict__

    def __len__(self) -> int:
        return len(self.reward)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.__dict__[key]
        return Batch(**take(self.__dict__, key))

    def __iter__(self) -> Iterator["Batch"]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        shapes = map_tree(lambda leaf: f"{leaf.dtype}{list(np.shape(leaf))}", self.__dict__)
        return f"Batch({shapes})"

    def to_dict(self) -> dict[str, Tree]:
        """The fields as nested plain dicts. The arrays are not copied."""
        return {key: map_tree(lambda leaf: leaf, tree) for key, tree in self.__dict__.items()}

    def to_list_of_dicts(self) -> list[dict[str, Tree]]:
        """One nested plain dict for each row."""
        return [row.to_dict() for row in self]
