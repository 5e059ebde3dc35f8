"""Between episodes and rectangular batches with a mask."""

from collections.abc import Iterable

import numpy as np

from replayspec.refimpl.padding.episode_input import checked_episodes
from replayspec.runtime.validation import checked_count
from replayspec.spec.batch import Batch, joined
from replayspec.spec.episode import Episode
from replayspec.spec.errors import InputError
from replayspec.spec.tree import Array, Tree, leaves, map_tree, take


def pad_episodes(episodes: Iterable[Episode], length: int | None = None) -> Batch:
    """A batch shaped `(rows, length, ...)`: each row's steps come first, then zeros.

    Without `length`, each episode is one row, as long as the longest. With it, each is cut into
    rows of that length. `mask` marks the steps, and `source` is each row's place in `episodes`.
    """
    checked = checked_episodes(episodes)
    sizes = np.array([len(episode) for episode in checked], np.int64)
    if not checked:
        raise InputError("episodes is empty, so there is no layout to pad to.")
    if not sizes.all():
        raise InputError(f"episodes[{sizes.argmin()}] has no steps. Leave it out.")
    width = int(sizes.max()) if length is None else checked_count("length", length)

    chunks = -(-sizes // width)
    source = np.repeat(np.arange(len(checked)), chunks)
    chunk = np.arange(len(source)) - np.repeat(np.cumsum(chunks) - chunks, chunks)
    place = chunk[:, None] * width + np.arange(width)
    mask = place < sizes[source, None]
    is_last = place == sizes[source, None] - 1

    def each(attribute: str, dtype: type) -> Array:
        return np.array([getattr(episode, attribute) for episode in checked], dtype)[source, None]

    fields = spread(joined("episodes", [_columns(episode) for episode in checked]), mask)
    return Batch(
        **fields,
        terminated=each("terminated", bool) & is_last,
        truncated=each("truncated", bool) & is_last,
        episode_id=each("id", np.int64) * mask,
        t=(each("t_start", np.int64) + place) * mask,
        env=each("env", np.int64) * mask,
        mask=mask,
        source=source,
        **_earlier(checked, source, is_first=chunk == 0),
    )


def _columns(episode: Episode) -> dict[str, Tree]:
    return {
        "obs": take(episode.observations, slice(None, -1)),
        "action": episode.actions,
        "reward": episode.rewards,
        "next_obs": take(episode.observations, slice(1, None)),
        "extras": episode.extras,
    }


def spread(tree: Tree, mask: Array) -> Tree:
    """The tree's rows, in order, at the places that `mask` marks, and zeros everywhere else."""

    def pad(column: Array) -> Array:
        padded = np.zeros((*mask.shape, *column.shape[1:]), column.dtype)
        padded[mask] = column
        return padded

    return map_tree(pad, tree)


def _earlier(episodes: list[Episode], source: Array, is_first: Array) -> dict[str, Tree]:
    """The frames from before an eviction, kept beside each episode's first row."""
    frames = [episode.earlier_frames for episode in episodes]
    counts = np.array([0 if tree is None else len(next(leaves(tree))[1]) for tree in frames])
    if not counts.any():
        return {}
    mask = np.arange(counts.max()) < (counts[source] * is_first)[:, None]
    given = joined("earlier_frames", [tree for tree in frames if tree is not None])
    return {"earlier_frames": spread(given, mask), "earlier_mask": mask}


def unpad_episodes(batch: Batch) -> list[Episode]:
    """The episodes that `pad_episodes` was given, in new memory. The rows may be in any order."""
    if not isinstance(batch, Batch) or "source" not in batch:
        raise InputError("batch must be a Batch that pad_episodes returned, or rows of one.")
    if batch.mask.ndim != 2:
        raise InputError("batch is a single row. Slice the batch to keep its axis.")
    order = np.lexsort((batch.t[:, 0], batch["source"]))
    seams = np.flatnonzero(np.diff(batch["source"][order])) + 1
    return [_episode(batch, rows) for rows in np.split(order, seams) if len(rows)]


def _episode(batch: Batch, rows: Array) -> Episode:
    lines, places = np.nonzero(batch.mask[rows])
    index = rows[lines], places
    t = batch.t[index]
    if len(t) == 0 or (np.diff(t) != 1).any():
        raise InputError(
            f"The rows of source {batch['source'][rows[0]]} miss or repeat steps. "
            "Pass each of an episode's rows once, all from one call of pad_episodes."
        )
    first, last = rows[0], (index[0][-1], places[-1])

    def with_final(obs: Array, next_obs: Array) -> Array:
        return np.concatenate([obs[index], next_obs[last[0], last[1] : last[1] + 1]])

    earlier = None
    if "earlier_mask" in batch and batch["earlier_mask"][first].any():
        earlier = take(batch["earlier_frames"], (first, batch["earlier_mask"][first]))
    return Episode(
        observations=map_tree(with_final, batch.obs, batch.next_obs),
        actions=take(batch.action, index),
        rewards=batch.reward[index],
        extras=take(batch.extras, index),
        terminated=bool(batch.terminated[last]),
        truncated=bool(batch.truncated[last]),
        id=int(batch.episode_id[last]),
        env=int(batch.env[last]),
        t_start=int(t[0]),
        earlier_frames=earlier,
    )
