"""What one trial showed."""

from dataclasses import dataclass, field

from replayspec.conformance.kit.guard import Mishap
from replayspec.spec.rules.registry import RULES
from replayspec.spec.rules.rule import Aspect, Effect, Level


@dataclass(frozen=True, kw_only=True)
class Violation:
    """One thing that a backend did wrong."""

    symptom: str
    """What was seen. It stays the same while the case is reduced."""
    rule: str
    """The rule that the symptom breaks in a plain case."""
    rules: tuple[str, ...]
    """The rules that it breaks, given what the case had done by then."""
    message: str
    allowed: str = ""
    actual: str = ""
    hint: str = ""
    """Where to look, if what came says so."""
    manner: str = ""
    """What came in place of the right value. Two rules broken in one manner share a cause."""
    targets: tuple[str, str] = ("", "")
    """The true learning target and the drawn one, if they differ."""
    traits: frozenset[str] = frozenset()
    """All that was true of the case by then: its options, events and config values."""
    position: int = 0
    """Where in the case it was seen."""
    picture: str = ""
    mishap: Mishap | None = None
    """How a call failed, if one did."""
    is_excusable: bool = False
    """Whether a harmless habit would explain it, if the backend turns out to have one."""

    @property
    def about(self) -> Aspect:
        """What the symptom is about."""
        return RULES[self.rule].about

    @property
    def level(self) -> Level:
        """That of its strictest rule."""
        return min(RULES[rule].level for rule in self.rules)

    @property
    def is_harmful(self) -> bool:
        """Whether it breaks a MUST."""
        return self.level == "MUST"

    @property
    def is_surely_harmful(self) -> bool:
        """Whether it breaks a MUST, whatever habits the backend has."""
        return self.is_harmful and not self.is_excusable

    @property
    def is_fatal(self) -> bool:
        """Whether the backend hung, or ended the interpreter."""
        return self.mishap in ("hang", "crash")

    @property
    def effect(self) -> Effect:
        """What it does to the learner."""
        effects = (RULES[rule].effect for rule in (self.rule, *self.rules))
        return next(e for e in effects if e != "none") if self.is_harmful else "none"

    @property
    def account(self) -> str:
        """All that is known of it, for an exception."""
        lines = f"{self.rules[0]}: {self.message}", self.picture
        return "\n".join([*lines, f"allowed: {self.allowed}", f"actual:  {self.actual}"])


@dataclass
class Verdict:
    """What one trial showed."""

    violations: list[Violation] = field(default_factory=list)
    """At most one harmless, one excusable and one surely harmful for each symptom."""
    met: set[str] = field(default_factory=set)
    """The rules whose situation really occurred, and was handled correctly."""
    excused: dict[str, str] = field(default_factory=dict)
    """Rules that cannot apply to this backend, with the reason."""
    refusal: str | None = None
    """Why the backend refused the case's config, if it did."""
