"""Changes that a script makes to every action or reward on purpose, such as scaling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from replayspec.conformance.audit.flatten import Array


@dataclass(frozen=True)
class Change:
    """How a drawn value follows from the true one. Values are shaped (rows, width)."""

    scale: Array | float = 1.0
    shift: Array | float = 0.0
    is_sign: bool = False
    drawn_bounds: tuple[Array, Array] | None = None
    """The buffer got the value clipped to these."""
    true_bounds: tuple[Array, Array] | None = None
    """The env got the value clipped to these."""

    def expected(self, truth: Array) -> Array:
        """What should be drawn."""
        values = (np.sign(truth) if self.is_sign else truth) * self.scale + self.shift
        return values if self.drawn_bounds is None else np.clip(values, *self.drawn_bounds)

    def agrees(self, truth: Array, drawn: Array) -> Array:
        """Whether each row is as it should be."""
        if self.true_bounds is not None:
            drawn = np.clip(drawn, *map(self.expected, self.true_bounds))
        return close(self.expected(truth), drawn)

    def __str__(self) -> str:
        scale, shift = np.ravel(self.scale)[0], np.ravel(self.shift)[0]
        traits = {
            "reduced to its sign": self.is_sign,
            f"scaled by {scale:.4g}": not np.allclose(self.scale, 1, 1e-3),
            f"shifted by {shift:.4g}": not np.allclose(self.shift, 0, atol=1e-4),
            "clipped": self.drawn_bounds is not None,
            "not clipped as the env's was": self.true_bounds is not None,
        }
        return ", ".join(trait for trait, holds in traits.items() if holds)


def close(expected: Array, drawn: Array) -> Array:
    """Whether each row is equal but for rounding, to as few bits as the drawn values have."""
    bits = np.bitwise_or.reduce(drawn.astype(np.float32).view(np.uint32), axis=None)
    rounding = 1e-4 if bits & 0x1FFF else 1e-3 if bits & 0xFFFF else 8e-3
    slack = rounding * np.abs(drawn) + 1e-5 * np.abs(drawn).mean() + 1e-7
    agrees: Array = (np.abs(expected - drawn) <= slack).all(axis=-1)
    return agrees


def changes(truth: Array, drawn: Array, is_action: bool) -> Iterator[Change]:
    """The changes that might turn one into the other, plainest first."""
    yield Change()
    if not is_action:
        yield Change(is_sign=True)
    if is_cut(truth, drawn) or (_is_constant(drawn) and not _is_constant(truth)):
        return
    scale, shift = np.array([_line(x, y) for x, y in zip(truth.T, drawn.T, strict=True)]).T
    if not (scale > 0 if is_action else scale != 0).all():
        return
    for line in (Change(scale, shift), Change()):
        yield line
        if not _is_constant(truth):
            yield replace(line, drawn_bounds=(drawn.min(0), drawn.max(0)))
            if is_action:
                yield replace(line, true_bounds=(truth.min(0), truth.max(0)))


def is_cut(truth: Array, drawn: Array) -> bool:
    """Whether fractions were lost, as in an array of integers."""
    if (drawn != np.rint(drawn)).any() or (truth == np.rint(truth)).all():
        return False
    wrapped = np.trunc(truth) % 256
    cuts = np.trunc(truth), np.floor(truth), np.rint(truth), wrapped
    return any((cut == drawn).mean() > 0.98 for cut in cuts)


def is_function(given: Array, result: Array) -> bool:
    """Whether in each dimension one value settles the other, by a monotone curve or a table."""
    for x, y in zip(given.T, result.T, strict=True):
        order = np.lexsort((y, x))
        gaps, rises = np.diff(x[order]), np.diff(y[order])
        rises[np.abs(rises) <= 1e-5 * np.abs(y).max()] = 0
        is_table = np.count_nonzero(gaps) < len(x) / 4
        if np.count_nonzero(rises[gaps == 0]) or not (is_table or (rises >= 0).all()):
            return False
    return not _is_constant(given) and not _is_constant(result)


def _is_constant(values: Array) -> bool:
    return bool((values == values[0]).all())


def _line(x: Array, y: Array) -> tuple[float, float]:
    """The slope and intercept that most points share. Those at a bound may have been clipped."""
    inside = (x > x.min()) & (x < x.max()) & (y > y.min()) & (y < y.max())
    if len(np.unique(x[inside])) > 1:
        x, y = x[inside], y[inside]
    order = np.lexsort((y, x))
    xs, firsts, counts = np.unique(x[order], return_index=True, return_counts=True)
    ys = y[order][firsts + counts // 2]
    if len(xs) == 1:
        return (ys[0] / xs[0], 0.0) if xs[0] else (1.0, 0.0)
    half = len(xs) // 2
    slope = float(np.median((ys[half:] - ys[:-half]) / (xs[half:] - xs[:-half])))
    return slope, float(np.median(ys - slope * xs))
