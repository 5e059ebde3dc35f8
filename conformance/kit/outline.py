"""An episode as the padding and collection subjects describe it: its length and its end."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias, get_args

from pydantic import NonNegativeInt

End: TypeAlias = Literal["terminated", "truncated", "both", "open"]
ENDS: tuple[End, ...] = get_args(End)


class Outline(NamedTuple):
    """An episode's length, and how it ends."""

    steps: NonNegativeInt
    end: End

    @property
    def terminated(self) -> bool:
        """Whether its last step reaches a terminal state."""
        return self.end in ("terminated", "both")

    @property
    def truncated(self) -> bool:
        """Whether its last step is cut off."""
        return self.end in ("truncated", "both")

    def __str__(self) -> str:
        end = "terminated and truncated" if self.end == "both" else self.end
        return f"{self.steps} step{'s' * (self.steps != 1)}, {end}"


def simpler_outlines(outlines: tuple[Outline, ...]) -> Iterator[tuple[Outline, ...]]:
    """With one episode left out, shorter, or more plainly ended."""
    for index in range(len(outlines) * (len(outlines) > 1)):
        yield outlines[:index] + outlines[index + 1 :]
    for index, (steps, end) in enumerate(outlines):
        shorter = [n for n in sorted({1, 2, steps // 2, steps - 1}) if 0 < n < steps]
        changes = [Outline(n, end) for n in shorter]
        changes += [Outline(steps, plainer) for plainer in ENDS[: ENDS.index(end)]]
        yield from ((*outlines[:index], each, *outlines[index + 1 :]) for each in changes)
