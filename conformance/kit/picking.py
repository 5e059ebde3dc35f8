"""Strategies that are written as a series of choices."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Value = TypeVar("Value")


class Pick(Protocol):
    """Chooses one of at most 100 values. Hypothesis shrinks towards the first."""

    def __call__(self, values: Sequence[Value], /) -> Value: ...


def picking(build: Callable[[Pick], Value]) -> "SearchStrategy[Value]":
    """The strategy of whatever `build` makes from its choices."""
    from hypothesis import strategies as st  # It is slow to import, and only workers need it.

    @st.composite
    def strategy(draw: st.DrawFn) -> Value:
        return build(lambda values: values[draw(_index(len(values))) if len(values) > 1 else 0])

    return strategy()


@cache
def _index(count: int) -> "SearchStrategy[int]":
    """Built once, since building a strategy takes longer than drawing from it."""
    from hypothesis import strategies as st

    return st.integers(0, count - 1)
