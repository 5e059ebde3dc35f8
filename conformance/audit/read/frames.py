"""Which columns hold frames: the one whose values were recorded, and the one that follows it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.names import suggests
from replayspec.conformance.audit.read.parts import Match, Sample, goal_views, other_leaves
from replayspec.conformance.audit.read.table import ALONG, rows_in, taken, width
from replayspec.conformance.audit.read.views import View, views_of
from replayspec.conformance.audit.record.fingerprints import BLANK, Leaf
from replayspec.conformance.audit.record.tape import DESIRED, Tape

LONGEST_WINDOW = 32
_ROWS, _GLANCE, _CANDIDATES, _RIVALS = 384, 12, 96, 8


@dataclass(frozen=True)
class Frames:
    """How the frames of a source's batches are read. The first view of each side finds a row."""

    tape: Tape
    obs: tuple[View, ...]
    next_obs: tuple[View, ...]
    n_step: int
    goals: tuple[View, ...] = ()
    own_stacks: tuple[View, ...] = ()
    """Views of both sides as whole observations, if the env stacks frames itself."""

    @property
    def columns(self) -> set[str]:
        """The columns that these views read."""
        return {view.column for view in (*self.obs, *self.next_obs, *self.goals)}

    @property
    def is_swapped(self) -> bool:
        """Whether the earlier frame is in the column that is named as the later."""
        sides = [suggests(view.column, "next") for view in (*self.obs[:1], *self.next_obs[:1])]
        return sides == [True, False]


class _Guess(NamedTuple):
    score: float
    obs: Match
    next_obs: Match | None
    n_step: int
    follows: float
    """The share of rows whose `next_obs` lies that far ahead."""


def read_frames(tape: Tape, table: Columns) -> Frames | None:
    """The likeliest reading, or `None` if no column holds this tape's frames."""
    table = _some_rows(table)
    matches = [m for leaf in tape.forms for m in _matches(tape, leaf, table)]
    leading = [m for m in matches if not (tape.goals and m.view.leaf.path == DESIRED)]
    if not leading:
        return None
    best = max(leading, key=lambda match: (match.variety, match.view.leaf.size))
    least = best.variety * 0.5 * (best.view.leaf.size == 1)  # Flags look like discrete frames.
    rivals = [m for m in leading if m.view.leaf.path == best.view.leaf.path and m.variety >= least]
    rivals = sorted(rivals, key=lambda m: (-len(m.view.frames), -m.variety))[: 4 * _RIVALS]
    rivals.sort(key=lambda match: list(table).index(match.view.column))
    guesses = [guess for obs in rivals for guess in _guesses(tape, table, obs, rivals)]
    paired = [guess for guess in guesses if guess.next_obs]
    following = [guess for guess in paired if guess.follows >= 0.3]
    guess = max(following or paired or guesses, key=lambda guess: guess.score)
    if paired and not following:
        if _is_far_ahead(tape, guess):
            return None
        guess = guess._replace(n_step=1)
    sides = [guess.obs, *([guess.next_obs] if guess.next_obs else [])]
    sample = Sample.of(tape, sides, guess.n_step)
    views = other_leaves(sample, sides, matches)
    if _is_strided(tape, guess.obs):
        views = [[replace(view, frames=view.frames[-1:]) for view in side] for side in views]
    return Frames(
        tape,
        tuple(views[0]),
        tuple(views[1]) if guess.next_obs else (),
        guess.n_step,
        goal_views(sample, table, [view for side in views for view in side]),
        _own_stacks(sides, matches),
    )


def _some_rows(table: Columns) -> Columns:
    """An even spread, without blank rows: a buffer may draw little else."""
    widest = max(table.values(), key=width).reshape(rows_in(table), -1)
    rows = np.flatnonzero(widest.any(1))
    rows = rows if len(rows) else np.arange(len(widest))
    count = min(len(rows), _ROWS if widest.shape[1] < 10_000 else _ROWS // 3)
    return taken(table, rows[np.linspace(0, len(rows) - 1, count).astype(int)])


def _matches(tape: Tape, leaf: Leaf, table: Columns) -> Iterator[Match]:
    glance = taken(table, np.arange(0, rows_in(table), rows_in(table) // _GLANCE + 1))
    for name, column in table.items():
        if name.startswith("<") or (leaf.form == "float16" and not _is_half(column)):
            continue
        for view in views_of(name, column, leaf):
            index = tape.index(leaf)
            if leaf.size > 1000 and not index.count(view.keys(glance)[:, -1]).any():
                continue
            keys = view.keys(table)
            known = index.count(keys.ravel()).reshape(keys.shape) > 0
            rows = known[:, -1]
            older = (known | (keys == BLANK))[rows, :-1]
            is_flat = column.ndim == 2
            if older.size and (older.mean() < 0.5 or (is_flat and tape.goals)):
                continue  # What lies beside the frame is a goal or the like, and no earlier frame.
            if rows.mean() >= (0.3 if leaf.size == 1 else 0.02) and keys[rows].any():
                yield Match(view, keys, len(np.unique(keys[rows, -1])))


def _is_half(column: Array) -> bool:
    return column.dtype.kind == "f" and np.array_equal(column.astype(np.float16), column, True)


def _guesses(tape: Tape, table: Columns, obs: Match, rivals: list[Match]) -> Iterator[_Guess]:
    """Readings in which `obs` is the frame that a step starts from."""
    partners = [m for m in rivals if m.view.is_like(obs.view) and m.view.column != obs.view.column]
    yield from _scored(tape, table, obs, partners[:_RIVALS])
    # One stack may hold both sides.
    if not partners and len(obs.view.frames) > 1 and ALONG[0] not in table:
        earlier, later = (
            Match(replace(obs.view, frames=obs.view.frames[part]), obs.keys[:, part], obs.variety)
            for part in (slice(-1), slice(1, None))
        )
        alone, both = _scored(tape, table, earlier, [later])
        if alone.score >= next(_scored(tape, table, obs, [])).score:
            yield both


def _scored(tape: Tape, table: Columns, obs: Match, partners: list[Match]) -> Iterator[_Guess]:
    """Frames repeat, so each reading is scored by how likely it makes the rows."""
    keys = tape.keys[obs.view.leaf]
    rows, nodes = tape.index(obs.view.leaf).find(obs.keys[:, -1], _CANDIDATES)
    if not len(rows):
        return
    starts = np.flatnonzero(np.diff(rows, prepend=-1))

    def per_row(values: Array) -> Array:
        return np.add.reduceat(values, starts, dtype=np.int32)

    path = tape.ahead(nodes, LONGEST_WINDOW)[:, 1:]
    lengths = np.count_nonzero(path, axis=1)
    ends = np.where(path, path, path[np.arange(len(path)), lengths - 1, None])
    taken_action = tape.action[path[:, 0]]
    agreements = [
        (np.abs(column.reshape(len(column), -1)[rows] - taken_action) < 1e-4).all(1)
        for name, column in table.items()
        if width(column) == taken_action.shape[1] and name != obs.view.column
    ]
    acting = sorted(agreements, key=lambda agrees: -(per_row(agrees) > 0).sum())[:2]
    prior = _prior(tape, obs, rows, nodes) + len(starts) / len(obs.keys)
    acts = max(((per_row(agrees) > 0).mean() for agrees in acting), default=0)
    yield _Guess(prior + acts, obs, None, 1, 0)
    is_stuck = (per_row(tape.t[nodes] == 0) > 0).mean() > 0.9  # At its episode's first frame.
    for partner in partners:
        later = partner.keys[:, -1]
        hits = (keys[ends] == later[rows, None]) & (ends > 0)
        scores = np.log(0.01 + per_row(hits) / per_row(rows >= 0)[:, None]).mean(0)
        for agrees in acting:
            both = per_row(hits & agrees[:, None])
            given = np.log(0.01 + both / np.maximum(per_row(agrees), 1)[:, None]).mean(0)
            scores = np.maximum(scores, given) + 0.5 * (both > 0).mean(0)
        is_alias = np.array_equal(later, obs.keys[:, -1])
        n_step = 1 if is_alias else int(np.argmax(scores > scores.max() - 1e-3)) + 1
        has_frame = later[rows[starts]] != BLANK
        found = per_row(hits)[has_frame] > 0 if has_frame.any() else per_row(hits) > 0
        named = suggests(partner.view.column, "next") - suggests(obs.view.column, "next")
        # A column with few values is easy to predict, whatever it is.
        _, kinds, counts = np.unique(later, return_inverse=True, return_counts=True)
        ease = np.log(0.01 + counts[kinds] / len(later)).mean()
        score = prior + scores[n_step - 1] - ease + 0.01 * named - 0.001 * n_step
        within = np.logical_or.accumulate(found, axis=1).mean(0)
        if is_stuck and found[:, n_step - 1].mean() < 0.7:
            n_step = 1
        elif len(rows) < 1.5 * len(starts) and within[-1] > within[n_step - 1] + 0.2:
            n_step = int(np.argmax(within >= within[-1])) + 1  # The window varies by row.
        yield _Guess(score, obs, partner, n_step, float(found[:, :n_step].any(1).mean()))


def _prior(tape: Tape, obs: Match, rows: Array, nodes: Array) -> float:
    """A lead for the view that explains more of its column, and for the plainer one."""
    view = obs.view
    lead = 0.02 * view.column.endswith(view.leaf.path) - 0.02 * (view.leaf.form == "float16")
    if len(view.frames) == 1:
        return lead - 0.02 * (view.offset is not None) - 0.02 * view.leaf.is_newest_frame
    earlier = tape.keys[view.leaf][tape.behind(nodes, 1)[:, 1]]
    moved = (earlier != obs.keys[rows, -1]) & (earlier != BLANK)  # A still frame shows no order.
    in_order = moved & (earlier == obs.keys[rows, -2])
    share = len(np.unique(rows[in_order])) / max(len(np.unique(rows[moved])), 1)
    if share < 0.5 and view.leaf.size == 1:
        return -10  # Neighbouring numbers are easily taken for earlier frames.
    return lead + 0.05 + 0.2 * share


def _is_far_ahead(tape: Tape, guess: _Guess) -> bool:
    """Whether the second frame is a goal or the end of a long return, which are not judged."""
    assert guess.next_obs
    index = tape.index(guess.obs.view.leaf)
    first, second = (np.zeros(len(guess.obs.keys), np.int32) for _ in range(2))
    for nodes, side in ((first, guess.obs), (second, guess.next_obs)):
        rows, found = index.find(side.keys[:, -1], 1)
        nodes[rows] = found
    later = (tape.episode[first] == tape.episode[second]) & (tape.t[second] > tape.t[first])
    return bool(later.mean() > 0.5 and (tape.t[first] > 0).mean() > 0.5)


def _is_strided(tape: Tape, obs: Match) -> bool:
    """Whether a stack holds every few frames, on purpose."""
    if len(obs.view.frames) == 1:
        return False
    rows, nodes = tape.index(obs.view.leaf).find(obs.keys[:, -1], _CANDIDATES)
    hits = tape.keys[obs.view.leaf][tape.behind(nodes, 8)[:, 1:]] == obs.keys[rows, -2, None]
    shares = [len(np.unique(rows[hit])) / len(np.unique(rows)) for hit in hits.T]
    return shares[0] < 0.3 and max(shares) > 0.5


def _own_stacks(sides: list[Match], matches: list[Match]) -> tuple[View, ...]:
    wholes = [
        next((m.view for m in matches if _is_whole_of(m.view, side.view)), None) for side in sides
    ]
    return tuple(view for view in wholes if view) if all(wholes) else ()


def _is_whole_of(whole: View, stack: View) -> bool:
    same = (whole.column, whole.leaf.path) == (stack.column, stack.leaf.path)
    return same and stack.leaf.is_newest_frame and whole.leaf.form == "whole"
