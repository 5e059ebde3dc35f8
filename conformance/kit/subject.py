"""What the engine needs to know about one kind of thing under test, such as a buffer.

A subject plans campaigns of generated cases, and tries one case on a backend. The engine does the
rest: isolation, time limits, reducing failures, known failures and the report.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from replayspec.conformance.kit.guard import Guard
from replayspec.spec.config import BufferConfig
from replayspec.spec.model import Model
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory
from replayspec.spec.rules.rule import Effort, Rule

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class Case(Model):
    """One test, as data. It stays valid under every change that `simpler` makes."""

    @property
    def size(self) -> int:
        """How many steps it feeds."""
        raise NotImplementedError

    @property
    def cost(self) -> int:
        """How long a trial takes, as a multiple of an ordinary one."""
        return 1

    @property
    def options(self) -> frozenset[str]:
        """The features that its config uses, as they appear in a violation's `needs`."""
        return frozenset()

    def concerns(self, rule: Rule) -> bool:
        """Whether its config is one to which `rule` applies."""
        return True

    def simpler(self, scope: "Scope") -> Iterator[Self]:
        """Strictly simpler cases to try in its place, the boldest first."""
        return iter(())

    def until(self, position: int) -> Self:
        """The case without what comes after that position."""
        return self

    def tidied(self) -> Self:
        """The same case in the form that is shortest to read."""
        return self


@dataclass(frozen=True)
class Scope:
    """What one run may generate."""

    profile: Profile
    effort: Effort
    config: BufferConfig | None = None
    """The user's own config, if the run is held to it."""


@dataclass(frozen=True)
class Violation:
    """One thing that a backend did wrong."""

    cause: str
    """What was seen. It stays the same while the case is reduced."""
    rules: tuple[str, ...]
    """The rules that this breaks, given what the case had done by then."""
    message: str
    allowed: str = ""
    actual: str = ""
    needs: frozenset[str] = frozenset()
    """The options that were on, and the unusual things that had happened, such as a load."""
    position: int = 0
    """Where in the case it was seen."""
    picture: str = ""
    stopped: bool = False
    """Whether it ended the trial, as an error or a hang does."""


@dataclass
class Verdict:
    """What one trial showed."""

    violations: list[Violation] = field(default_factory=list)
    """At most one for each cause."""
    met: set[str] = field(default_factory=set)
    """The rules whose situation really occurred, and was handled correctly."""
    excused: dict[str, str] = field(default_factory=dict)
    """Rules that cannot apply to this backend, with the reason."""
    refusal: str | None = None
    """Why the backend refused the case's config, if it did."""


@dataclass(frozen=True)
class Campaign:
    """A number of cases with one theme."""

    name: str
    """Unique within the subject. It also seeds the campaign."""
    strategy: Callable[[], "SearchStrategy[Any]"] | Sequence[Case]
    """Builds the strategy, or lists the cases. Draw no integer above 99: Hypothesis mixes in larger
    constants from whichever modules are loaded, and a seed would no longer give the same cases."""
    count: int
    wave: int = 0
    """Failures of earlier waves are reduced first, and explain like failures in later ones."""
    groups: Collection[str] = ()
    """The only rule groups that it serves, or none if it serves all."""
    merit: Callable[[Any], Any] | None = None
    """If given, many more cases are generated, and those that rank highest are tried."""
    round_size: int | None = None
    """If given, Hypothesis starts afresh after so many cases, before it turns to near copies."""

    @classmethod
    def of(cls, name: str, cases: Sequence[Case]) -> Self:
        """A campaign that tries each of these cases, whatever the seed."""
        return cls(name, cases, len(cases))


class Subject(ABC):
    """One kind of thing under test."""

    groups: tuple[str, ...]
    """The rule groups that it judges."""
    case_type: type[Case]

    @abstractmethod
    def absence(self, factory: Factory, profile: Profile) -> str | None:
        """Why the target cannot be checked as this kind of thing, or `None` if it can."""

    @abstractmethod
    def smoke(self, factory: Factory, scope: Scope, guard: Guard) -> None:
        """Raise `AdapterError`, with advice, unless the simplest use works."""

    @abstractmethod
    def campaigns(self, scope: Scope) -> Sequence[Campaign]:
        """The plan for one run."""

    @abstractmethod
    def trial(self, factory: Factory, profile: Profile, case: Any, guard: Guard) -> Verdict:
        """Run and judge one case. Every call to the backend goes through `guard`."""
