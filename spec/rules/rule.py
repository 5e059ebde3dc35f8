"""The one record from which a rule's docs, tests and reports derive."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

Level: TypeAlias = Literal["MUST", "SHOULD"]
Effort: TypeAlias = Literal["quick", "default", "deep"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)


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
    statement: str
    """The requirement."""
    why: str
    """What goes wrong in training without it."""
    hint: str
    """The likeliest cause of a failure."""
    level: Level = "MUST"
    features: Collection[str] = ()
    """What a profile must declare for the rule to apply."""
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
