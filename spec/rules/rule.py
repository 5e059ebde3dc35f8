"""The one record from which a rule's docs, tests and reports derive."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

Level: TypeAlias = Literal["MUST", "SHOULD"]
Effort: TypeAlias = Literal["quick", "default", "deep"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
Effect: TypeAlias = Literal["wrong data", "crash", "lost or skewed data", "none"]
"""What a fault does to the learner, worst first."""
Aspect: TypeAlias = Literal[
    "calls",  # That a call returns, in the right shapes.
    "rows",  # That a row is a step at all.
    "values",  # A step's own values.
    "precision",
    "next_obs",
    "reward",
    "ending",  # Flags and the discount.
    "boundary",  # That nothing reaches past an episode's end or the write head.
    "stack",
    "presence",  # Which steps can be drawn.
    "frequency",  # How often each is.
    "independence",
    "weights",
    "goal",
    "relabelling",  # How often each goal is chosen.
    "handles",
    "ids",
    "episodes",
    "sequences",
    "sharing",  # Who owns an array.
    "seed",
    "bootstrap",  # The step that is added for a last value, and taken away again.
    "advantages",
    "acting",  # Which actions a collector takes, and how many.
    "resets",  # When it resets an env.
    "statistics",  # The figures that it reports.
    "evaluation",  # Which episodes it counts.
]
"""What a rule is about. One fault usually breaks rules of one aspect."""
_SKEWS: tuple[Aspect, ...] = (
    *("presence", "frequency", "independence", "relabelling", "seed"),
    *("acting", "resets", "evaluation"),
)


@dataclass(frozen=True)
class Example:
    """A worked example in plain JSON values, so that any language can run it."""

    title: str
    """What the example shows, as a sentence."""
    given: Mapping[str, Any]
    """The starting point: for a buffer, its config."""
    calls: Sequence[Mapping[str, Any]]
    """What is done, in order. Each names its kind under `call`, and the last one is a read."""
    expected: Sequence[Mapping[str, Any]]
    """What that read gives, as the rows of a table."""


@dataclass(frozen=True)
class Rule:
    """One thing that a backend must or should do."""

    id: str
    """`GROUP-short-name`. It never changes."""
    about: Aspect
    statement: str
    """The requirement."""
    why: str
    """What goes wrong in training without it."""
    hint: str
    """How it is commonly broken."""
    level: Level = "MUST"
    """`MUST` if breaking it harms the learner, and `SHOULD` if it only makes a difference."""
    features: Collection[str] = ()
    """What a profile must declare for the rule to apply."""
    any_of: Collection[str] = ()
    """Features of which it must also declare at least one."""
    without: Collection[str] = ()
    """Options that replace what the rule is about."""
    axes: Collection[str] = ()
    """Axes or pins of the profile. Declaring one of them makes this SHOULD binding."""
    split_from: Collection[str] = ()
    """The rules of spec 1.0 that covered this. A known failure of one of them may now be here."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Config values that the rule needs, by dotted name."""
    effort: Effort = "quick"
    """The lowest effort at which it is checked."""
    reports: Sequence[str] = ()
    """Addresses of public reports of this kind of fault."""
    examples: Sequence[Example] = ()

    @property
    def group(self) -> str:
        """The first part of the id."""
        return self.id.partition("-")[0]

    @property
    def effect(self) -> Effect:
        """What breaking it does to the learner."""
        if self.level == "SHOULD":
            return "none"
        if self.about == "calls":
            return "crash"
        return "lost or skewed data" if self.about in _SKEWS else "wrong data"
