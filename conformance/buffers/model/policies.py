"""What each value of the axes `relabelling` and `sequence_padding` means."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Relabelling:
    """How hindsight chooses rows and goals."""

    quota_of: Literal["rows", "episodes"] | None = None
    """What it relabels a fixed share of in each batch, if it does not decide for each row."""
    stores_copies: bool = False
    """Whether goals are chosen once, when a step is stored."""

    @property
    def shares_goals(self) -> bool:
        """Whether all rows of an episode get one goal, so that a batch shows few."""
        return self.quota_of == "episodes"

    @property
    def is_independent(self) -> bool:
        """Whether each row is decided alone."""
        return self.quota_of is None and not self.stores_copies

    def share(self, probability: float, n: int) -> float | None:
        """How likely a row in a batch of `n` is to be relabelled, if that is fixed."""
        if self.shares_goals:
            return None
        return quota(probability, n) / n if self.quota_of else probability


def quota(probability: float, count: int) -> int:
    """That share of so many, rounded down."""
    return math.floor(count * probability + 1e-9)


RELABELLING = {
    "row": Relabelling(),
    "batch": Relabelling(quota_of="rows"),
    "episode": Relabelling(quota_of="episodes"),
    "stored": Relabelling(stores_copies=True),
}


@dataclass(frozen=True)
class Padding:
    """What happens where a sequence runs out of steps."""

    filler: Literal["zeros", "nearest step"] | None = None
    """What stands there, if that is judged."""
    is_whole: bool = False
    """Whether only sequences that fit are drawn. They need no mask, and more room."""


PADDING = {
    "zeros": Padding("zeros"),
    "repeat": Padding("nearest step"),
    "ragged": Padding(),
    "never": Padding(is_whole=True),
}
