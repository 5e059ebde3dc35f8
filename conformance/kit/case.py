"""A test as data, and a failure that can be replayed from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from replayspec.conformance.kit.verdict import Violation
from replayspec.spec.config import BufferConfig
from replayspec.spec.model import Model
from replayspec.spec.profile import Profile
from replayspec.spec.rules.rule import Effort, Rule


@dataclass(frozen=True)
class Scope:
    """What one run may generate."""

    profile: Profile
    effort: Effort
    config: BufferConfig | None = None
    """The user's own config, if the run is held to it."""


class Case(Model):
    """One test, as data. It stays valid under every change that `simpler` makes."""

    @property
    def size(self) -> int:
        """How many steps it feeds."""
        return 0

    @property
    def cost(self) -> int:
        """How long a trial takes, as a multiple of an ordinary one."""
        return 1

    @property
    def options(self) -> frozenset[str]:
        """The features that its config uses."""
        return frozenset()

    def concerns(self, rule: Rule) -> bool:
        """Whether its config is one to which `rule` applies."""
        return True

    def simpler(self, scope: Scope) -> Iterator[Self]:
        """Strictly simpler cases to try in its place, the boldest first."""
        return iter(())

    def until(self, position: int) -> Self:
        """The case without what comes after that position."""
        return self

    def tidied(self) -> Self:
        """The same case in the form that is shortest to read."""
        return self


@dataclass(frozen=True, eq=False)
class Finding:
    """A violation, with the case that shows it."""

    case: Case
    seed: int
    violation: Violation
    needs: frozenset[str]
    """The violation's traits, less those without which it has been seen too."""
    profile: Profile | None = None
    """The profile that it was judged under, which may declare more than the target's own."""

    @property
    def rank(self) -> tuple[bool, bool, int, int, int]:
        """Sorts the harmful first, and then the plainest."""
        harmless = not self.violation.is_harmful
        doubtful = self.violation.is_excusable
        return doubtful, harmless, len(self.needs), self.case.cost, self.case.size

    def outweighs(self, other: "Finding") -> bool:
        """Whether this may stand for `other`. A harmless failure never hides a harmful one."""
        return self.violation.is_surely_harmful or not other.violation.is_surely_harmful

    def explains(self, other: "Finding") -> bool:
        """Whether `other` shows the same symptom, with everything that this one needs."""
        same = self.violation.symptom == other.violation.symptom
        return same and self.outweighs(other) and self.needs <= other.violation.traits
