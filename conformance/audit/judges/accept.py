"""The fast path: which pairs plainly agree. It accuses nobody; `diagnose` decides the rest."""

from typing import NamedTuple

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.judges.goals import Goals
from replayspec.conformance.audit.read.changes import close
from replayspec.conformance.audit.read.frames import Frames
from replayspec.conformance.audit.read.pairs import Pairs, Prints
from replayspec.conformance.audit.read.reading import Reading
from replayspec.conformance.audit.read.returns import ASSUMED_GAMMA, summed
from replayspec.conformance.audit.read.values import Value, was_recorded
from replayspec.conformance.audit.record.fingerprints import BLANK
from replayspec.conformance.audit.record.tape import ENDED, LIFE_LOST, START, UNSEEN, Tape


class Agreement(NamedTuple):
    """By pair, whether each part of the row raises no doubt."""

    frames: Array
    stacks: Array
    goal: Array
    action: Array
    reward: Array
    discount: Array

    @property
    def whole(self) -> Array:
        """Whether the pair's step explains its row."""
        whole: Array = np.logical_and.reduce(self)
        return whole


def agreement(
    reading: Reading, prints: Prints, pairs: Pairs, columns: Columns, goals: Goals, has_none: Array
) -> tuple[Agreement, Array]:
    """Also which rewards differ in a way that may be the script's own, and are let through."""
    frames = reading.frames
    # No target reads the frame after a termination. `None` in its place is judged as a flag.
    ends = pairs.next_fits | pairs.terminates | (has_none[pairs.row] & (pairs.steps > 0))
    fits = pairs.obs_fits & (ends | (not frames.next_obs))
    action = _value(frames.tape, frames.tape.action, reading.action, pairs, columns)
    reward, is_own = _reward(reading, pairs, columns, goals, fits & action)
    return Agreement(
        fits,
        _stacks(frames, prints, pairs),
        goals.sides_agree & goals.is_reached,
        action,
        reward | is_own,
        _discount(reading, pairs, columns),
    ), is_own


def _stacks(frames: Frames, prints: Prints, pairs: Pairs) -> Array:
    tape, agrees = frames.tape, np.ones(len(pairs), bool)
    sides = (frames.obs, prints.obs, pairs.node), (frames.next_obs, prints.next_obs, pairs.end)
    for side, (views, all_keys, nodes) in enumerate(sides):
        for place, (view, keys) in enumerate(zip(views, all_keys, strict=True)):
            if len(view.frames) == 1:
                continue
            drawn, back = keys[pairs.row, ::-1], tape.behind(nodes, len(view.frames) - 1)
            oldest = back[np.arange(len(back)), np.count_nonzero(back, axis=1) - 1]
            recorded = tape.keys[view.leaf]
            fits = (drawn == recorded[np.where(back, back, oldest[:, None])]).all(1)
            fits |= (drawn == np.where(back, recorded[back], np.uint64(BLANK))).all(1)
            fits |= (back[:, -1] == 0) & (tape.marks[oldest] & START == 0)  # Forgotten.
            fits |= (tape.marks[back] & (LIFE_LOST | UNSEEN) > 0).any(1)
            if frames.own_stacks and place == 0:
                whole = tape.keys[frames.own_stacks[side].leaf][nodes]
                fits |= whole == prints.own_stacks[side][pairs.row, 0]
            agrees &= (fits | pairs.terminates | ~pairs.next_fits) if side else fits
    return agrees


def _value(tape: Tape, truth: Array, value: Value | None, pairs: Pairs, columns: Columns) -> Array:
    if value is None or value.change is None:
        return np.ones(len(pairs), bool)
    nodes = pairs.path[:, 0 if value.arrives else 1]
    has_none = (nodes == 0) | (tape.marks[nodes] & START > 0)
    return np.asarray(
        value.change.agrees(truth[nodes], columns[value.column][pairs.row]) | has_none
    )


def _reward(
    reading: Reading, pairs: Pairs, columns: Columns, goals: Goals, fits: Array
) -> tuple[Array, Array]:
    """Which rewards agree, and which are the script's own. `fits` is about the rest of the row."""
    tape, reward, never = reading.frames.tape, reading.returns.reward, np.zeros(len(pairs), bool)
    if reward is None or reward.change is None or reward.arrives:
        return _value(tape, tape.reward[:, None], reward, pairs, columns), never
    drawn, gamma = columns[reward.column][pairs.row], reading.returns.gamma or ASSUMED_GAMMA
    agrees = close(summed(goals.paid, pairs.steps, reward.change, gamma), drawn)
    agrees |= pairs.steps == 0
    is_unknown = np.isnan(goals.paid.sum(1))
    doubted = fits & ~pairs.spread(fits & agrees) & goals.is_original
    if reward.flaw or not doubted.any():
        return agrees, is_unknown
    at_end = (tape.marks[pairs.path[:, 1:]] & (ENDED | LIFE_LOST) > 0).any(1) | (
        tape.marks[tape.after[pairs.end]] & START > 0
    )
    if reading.frames.n_step > 1:  # A bonus or a penalty at the end is common.
        is_own = at_end & ~close(_summed_past_the_end(reading, pairs), drawn)
    elif pairs.spread(fits & at_end)[doubted].all() and len(np.unique(drawn[doubted])) <= 2:
        is_own = at_end
    else:
        is_own = ~was_recorded(tape, "reward", drawn)
    return agrees, is_unknown | (doubted & is_own)


def _summed_past_the_end(reading: Reading, pairs: Pairs) -> Array:
    tape, returns, nodes, paid = reading.frames.tape, reading.returns, pairs.node, []
    assert returns.reward
    assert returns.reward.change
    for _ in range(reading.frames.n_step):
        nodes = tape.after[nodes]
        nodes = np.where(tape.marks[nodes] & START, tape.after[nodes], nodes)
        paid.append(tape.reward[nodes])
    steps, gamma = np.full(len(pairs), len(paid)), returns.gamma or ASSUMED_GAMMA
    return summed(np.column_stack(paid), steps, returns.reward.change, gamma)


def _discount(reading: Reading, pairs: Pairs, columns: Columns) -> Array:
    returns = reading.returns
    if returns.discount is None or returns.gamma is None:
        return np.ones(len(pairs), bool)
    drawn = columns[returns.discount][pairs.row]
    fits = close(returns.gamma ** (pairs.steps[:, None] - returns.lag), drawn)
    fits |= (drawn[:, 0] == 0) | pairs.terminates | (pairs.steps == 0)
    return fits
