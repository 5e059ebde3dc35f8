"""Hindsight: which rows are relabelled, where their goals come from, and what they then pay."""

import warnings
from typing import NamedTuple

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns, copied
from replayspec.conformance.audit.read.changes import close
from replayspec.conformance.audit.read.frames import Frames
from replayspec.conformance.audit.read.pairs import Pairs, Prints
from replayspec.conformance.audit.record.fingerprints import combined
from replayspec.conformance.audit.record.tape import ACHIEVED, DESIRED, REACHED, START, Tape

_TRIAL_STEPS = 64


class Goals(NamedTuple):
    """By pair."""

    is_original: Array
    sides_agree: Array
    is_reached: Array
    """Whether the goal is the env's own, or was achieved in the same episode."""
    paid: Array
    """The rewards of the window, given that goal. NaN where they cannot be known."""


def goals_of(frames: Frames, prints: Prints, pairs: Pairs, table: Columns) -> Goals:
    """Without goal columns, every row is original."""
    tape, windows = frames.tape, pairs.path[:, 1:]
    paid = tape.reward[windows].astype(np.float64)
    if not frames.goals:
        always = np.ones(len(pairs), bool)
        return Goals(always, always, always, paid)
    keys = np.hstack(prints.goals)[pairs.row]
    desired = tape.keys[tape.goals[DESIRED]]
    is_own = (keys == desired[pairs.node, None]) | (keys == desired[pairs.end, None])
    is_original = is_own.all(1)
    reached = tape.index(REACHED).count(combined(keys[:, 0], tape.episode[pairs.node])) > 0
    # The start of a long episode may be forgotten.
    oldest = tape.episode[tape.newest_nodes(min(tape.capacity, tape.written))[: len(tape.owner)]]
    reached |= np.isin(tape.episode[pairs.node], oldest) & (tape.written > tape.capacity)
    pair, step = np.nonzero(~is_original[:, None] & (windows > 0))
    if len(pair):
        goals = frames.goals[0].values(table)[pairs.row[pair]].reshape(len(pair), -1)
        paid[pair, step] = _rewards(tape, windows[pair, step], goals)
    agree = is_original | (keys == keys[:, :1]).all(1)
    return Goals(is_original, agree, is_own[:, 0] | reached, paid)


def _rewards(tape: Tape, nodes: Array, goals: Array) -> Array | float:
    """What the env would pay, if its `compute_reward` gives the recorded rewards without infos."""
    if tape.compute_reward is None or len(tape.goal_values) < 2:
        return np.nan
    trial = tape.newest_nodes(4 * _TRIAL_STEPS)
    trial = trial[tape.marks[trial] & START == 0][:_TRIAL_STEPS]
    shape = -1, *tape.goals[ACHIEVED].shape
    achieved = tape.goal_values[ACHIEVED][np.append(trial, nodes)].reshape(shape)
    wanted = np.vstack([tape.goal_values[DESIRED][trial], goals.astype(np.float32)]).reshape(shape)
    compute = tape.compute_reward
    for call in (
        lambda: compute(achieved, wanted, np.array([{}] * len(wanted))),
        lambda: [compute(a, w, {}) for a, w in zip(achieved, wanted, strict=True)],
    ):
        try:
            with warnings.catch_warnings(action="ignore"):
                rewards = copied(call()).astype(np.float64).reshape(len(wanted))
        except Exception:  # The user's function need not take a batch, nor an empty info.
            continue
        if close(rewards[: len(trial), None], tape.reward[trial, None]).all():
            return rewards[len(trial) :]
    return np.nan
