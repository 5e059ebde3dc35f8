"""Which columns hold an n-step reward and its discount, and with what gamma."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.read.changes import Change, close
from replayspec.conformance.audit.read.names import suggests
from replayspec.conformance.audit.read.values import Search, Value

ASSUMED_GAMMA = 0.99
"""For showing a true target where no row reveals gamma."""
_USUAL_GAMMAS = 0.99, 0.9, 0.95, 0.98, 0.97, 0.995, 0.997, 0.999, 0.8, 0.5, 1.0
_LOWEST_GAMMA = 0.45
_ONE = np.ones(1)
_PER_STEP = Change(), Change(is_sign=True), Change(drawn_bounds=(-_ONE, _ONE))


@dataclass(frozen=True)
class Returns:
    """How a window's rewards are summed. The reward's change applies to each step's own."""

    reward: Value | None
    gamma: float | None = None
    discount: str | None = None
    lag: int = 0
    """1 if the column leaves the last factor of gamma to the learner."""


def summed(paid: Array, steps: Array, change: Change, gamma: float) -> Array:
    """The discounted sum of each window's rewards, shaped (pairs, 1)."""
    each = np.where(np.arange(paid.shape[1]) < steps[:, None], change.expected(paid), 0)
    sums: Array = each @ (gamma ** np.arange(paid.shape[1]))[:, None]
    return sums


def read_returns(search: Search, paid: Array, columns: Columns, repeats: bool) -> Returns:
    """`paid` has each pair's rewards. With `repeats`, a window is one action, taken n times."""
    steps, n_step = search.pairs.steps, paid.shape[1]
    discounts = {
        name: usual
        for name, column in columns.items()
        if column.shape[1] == 1 and (usual := _usual_discount(name, column[:, 0], n_step))
    }
    roots = [usual ** (1 / n_step) for usual in discounts.values()]
    reward, gamma = _sum(search, paid, roots)
    if reward is None:
        reward = _wrong_sum(search, paid)
    elif gamma and gamma < 1 and reward.change and np.isclose(reward.change.scale, gamma, 1e-3):
        reward = Value(reward.column, Change(), "differs")  # The first reward is discounted too.
    if repeats:
        return Returns(reward, gamma)
    discounts.pop(reward.column if reward else "", None)
    for name, usual in discounts.items():
        drawn, root = columns[name][search.pairs.row], usual ** (1 / n_step)
        if gamma is None or gamma == 1:
            fits = close(root ** steps[:, None], drawn) | (drawn[:, 0] == 0)
            is_sure = suggests(name, "discount") or (len(np.unique(drawn)) > 1 and root > 0.8)
            if is_sure and search.pairs.any(fits).mean() > 0.9:
                if reward and gamma:
                    reward = Value(reward.column, reward.change, "differs")
                return Returns(reward, root, name)
        elif (powers := np.isclose(gamma ** np.arange(n_step + 2), usual, 1e-4)).any():
            return Returns(reward, gamma, name, lag=int(n_step > 2 and powers[n_step - 1]))
    return Returns(reward, gamma)


def _usual_discount(name: str, column: Array, n_step: int) -> float | None:
    values, counts = np.unique(column[column != 0], return_counts=True)
    if suggests(name, "bookkeeping") or not 0 < len(values) <= n_step + 2:
        return None
    usual = float(values[counts.argmax()])
    return min(usual, float(values[0])) if values[0] > 0.1 and values[-1] <= 1 > usual else None


def _sum(search: Search, paid: Array, gammas: list[float]) -> tuple[Value | None, float | None]:
    """The column that is a discounted sum for most rows. Gamma is `None` if no row shows it."""
    found: tuple[Value | None, float | None] = None, None
    best = 0.0
    steps, firsts = search.pairs.steps, search.firsts
    shows_gamma = bool(paid[:, 1:].any())
    for may_scale in (False, True):
        for name, drawn in search.drawn.items():
            for gamma in (*gammas, *_USUAL_GAMMAS, *_roots(paid[firsts], drawn[firsts, 0])):
                for change in _PER_STEP[: 1 if np.isin(paid, (-1, 0, 1)).all() else 3]:
                    truth = summed(paid, steps, change, gamma)
                    pays = truth[firsts, 0] != 0
                    if may_scale and pays.any():
                        scale = float(np.median(drawn[firsts][pays] / truth[firsts][pays]))
                        change = Change(scale, 0.0, change.is_sign, _scaled(change, scale))
                        truth = truth * scale
                    agrees = close(truth, drawn)
                    score = search.score(agrees, truth)
                    share = search.pairs.any(agrees)[pays].mean() if pays.any() else score
                    is_plain = not may_scale and name not in search.flags
                    enough = share > 0.5 if is_plain else score > 0.9 and truth.any()
                    if enough and score > best:
                        best, found = score, (Value(name, change), gamma if shows_gamma else None)
                    if best == 1:
                        return found
    return found


def _scaled(change: Change, scale: float) -> tuple[Array, Array] | None:
    return change.drawn_bounds and (-abs(scale) * _ONE, abs(scale) * _ONE)


def _roots(paid: Array, drawn: Array) -> Iterator[float]:
    """The gammas that a few rows imply."""
    rows = np.flatnonzero(paid[:, 1:].any(1) & np.isfinite(drawn))
    for row in rows[:: len(rows) // 3 + 1]:
        roots = np.roots([*paid[row, :0:-1], paid[row, 0] - drawn[row]])
        yield from (float(r.real) for r in roots if not r.imag and _LOWEST_GAMMA < r.real < 1)


def _wrong_sum(search: Search, paid: Array) -> Value | None:
    """A column that is made of the rewards in and around the window, but with other weights."""
    tape, pairs = search.tape, search.pairs
    is_alone = np.diff(search.firsts, append=len(pairs)) == 1
    full = search.firsts[is_alone & (pairs.steps[search.firsts] == paid.shape[1])]
    full = full[tape.ahead(pairs.end[full], 1)[:, 1] > 0]
    beside = tape.reward[pairs.node[full]], tape.reward[tape.after[pairs.end[full]]]
    terms = np.column_stack([paid[full], *beside]).astype(np.float64)
    if len(full) < 10 * terms.shape[1]:
        return None
    varies = bool(paid[full].std() > 0)
    for name, drawn in search.drawn.items():
        values = drawn[full]
        if name in search.flags or not values.any() or not np.isfinite(values).all():
            continue
        is_first = np.array_equal(drawn[:, 0], paid[:, 0]) and pairs.steps.min() < paid.shape[1]
        fits = close(terms @ np.linalg.lstsq(terms, values, rcond=None)[0], values).mean() > 0.98
        if fits and (is_first or (varies and values.std() > 0)):
            return Value(name, Change(), "differs")
    return None
