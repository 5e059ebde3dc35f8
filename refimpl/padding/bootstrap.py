"""The artificial last step, on which a value function sees an episode's final observation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from replayspec.refimpl.padding.episode_input import checked_episodes, checked_lengths
from replayspec.spec.episode import Episode
from replayspec.spec.errors import InputError
from replayspec.spec.tree import Array, Tree, leaves, map_tree


def add_bootstrap_step(episodes: Iterable[Episode]) -> tuple[list[Episode], list[bool]]:
    """Copies that are one step longer, and each original's `truncated`.

    The step repeats the last observation, action and extras, and its reward is 0. An episode that
    was not done becomes truncated. One without steps has no action to repeat, and gets zeros.
    """
    originals = checked_episodes(episodes)
    padded = [
        replace(
            _mapped(episode, _repeat_last),
            rewards=np.append(episode.rewards, np.zeros(1, episode.rewards.dtype)),
            truncated=episode.truncated or not episode.terminated,
        )
        for episode in originals
    ]
    return padded, [episode.truncated for episode in originals]


def remove_bootstrap_step(
    episodes: Iterable[Episode], was_truncated: Sequence[bool]
) -> list[Episode]:
    """Copies of the episodes as they were before `add_bootstrap_step`."""
    padded = checked_episodes(episodes)
    if np.shape(was_truncated) != (len(padded),):
        raise InputError(
            f"was_truncated must hold one flag for each of {len(padded)} episodes. "
            "Pass the list that add_bootstrap_step returned."
        )
    for index, episode in enumerate(padded):
        if len(episode) == 0 or not episode.done:
            raise InputError(f"episodes[{index}] is empty or open, so it has no bootstrap step.")
    return [
        replace(_mapped(episode, lambda leaf: leaf[:-1].copy()), truncated=bool(truncated))
        for episode, truncated in zip(padded, was_truncated, strict=True)
    ]


def _repeat_last(leaf: Array) -> Array:
    last = leaf[-1:] if len(leaf) else np.zeros((1, *leaf.shape[1:]), leaf.dtype)
    return np.concatenate([leaf, last])


def _mapped(episode: Episode, function: Callable[[Array], Array]) -> Episode:
    earlier = episode.earlier_frames
    return replace(
        episode,
        observations=map_tree(function, episode.observations),
        actions=map_tree(function, episode.actions),
        rewards=function(episode.rewards),
        extras=map_tree(function, episode.extras),
        earlier_frames=None if earlier is None else map_tree(np.copy, earlier),
    )


@overload
def drop_last_steps(lengths: Any, array: Tree, /) -> Tree: ...
@overload
def drop_last_steps(lengths: Any, array: Tree, /, *arrays: Tree) -> tuple[Tree, ...]: ...
def drop_last_steps(lengths: Any, /, *arrays: Tree) -> Any:
    """Concatenated episodes without each one's last entry: one array for one, else a tuple.

    `lengths` count that entry. An array may have any trailing shape, be a dict of arrays, or be a
    tensor, which keeps its device and gradient.
    """
    if not arrays:
        raise InputError("drop_last_steps needs at least one array after lengths.")
    trees = [map_tree(lambda a: a if hasattr(a, "shape") else np.asarray(a), t) for t in arrays]
    ends = np.cumsum(checked_lengths(lengths))
    total = int(ends[-1]) if len(ends) else 0
    for index, tree in enumerate(trees):
        for _, leaf in leaves(tree):
            if tuple(leaf.shape[:1]) != (total,):
                raise InputError(
                    f"arrays[{index}] has shape {tuple(leaf.shape)}, but lengths add up to "
                    f"{total}. Pass the lengths with the last step still counted."
                )
    kept = np.ones(total, bool)
    kept[ends - 1] = False
    results = tuple(map_tree(lambda leaf: leaf[kept], tree) for tree in trees)
    return results if len(results) > 1 else results[0]
