"""What a reader wants first: whether the learner is harmed, by what, and where to look."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from replayspec.conformance.report.causes import effect_of, one_line
from replayspec.conformance.report.record import Cause, Report
from replayspec.spec.rules.rule import Effect

EFFECTS: tuple[Effect, ...] = get_args(Effect)


class Sections(NamedTuple):
    """A report's causes by their numbers, which run on from one section to the next."""

    harmful: dict[int, Cause]
    harmless: dict[int, Cause]
    known: dict[int, Cause]

    @property
    def all(self) -> dict[int, Cause]:
        """Every cause."""
        return self.harmful | self.harmless | self.known


def worst_first(causes: Sequence[Cause]) -> list[Cause]:
    """By effect, and otherwise in the report's order."""
    return sorted(causes, key=lambda cause: EFFECTS.index(cause.effect))


def sections(report: Report) -> Sections:
    """New causes that harm the learner, new ones that do not, and known ones."""

    def place(cause: Cause) -> int:
        return 2 if cause.known else int(cause.level == "SHOULD")

    result = Sections({}, {}, {})
    for number, cause in enumerate(sorted(worst_first(report.causes), key=place), 1):
        result[place(cause)][number] = cause
    return result


def harm(report: Report, learner: str = "your learner") -> str:
    """Whether the learner is harmed, with counts that add up to all the causes."""
    if report.is_empty and not report.causes:
        return f"Nothing was checked, so it is not known whether {learner} is harmed."
    harmful = [cause for cause in report.causes if cause.level == "MUST"]
    harmless = len(report.causes) - len(harmful)
    if not harmful:
        only = f", only {counted(harmless, 'harmless difference')}" * bool(harmless)
        scope = " under the selected rules" * bool(report.selection)
        return f"No harm to {learner} was found{scope}{only}."
    known = sum(cause.known is not None for cause in harmful)
    causes = counted(len(harmful), "known cause" if known == len(harmful) else "cause")
    some_known = f" ({known} known)" * (0 < known < len(harmful))
    more = f" {harmless} more {'is' if harmless == 1 else 'are'} harmless." * bool(harmless)
    return f"{learner.capitalize()} is harmed, by {causes}{some_known}.{more}"


def headline(cause: Cause) -> str:
    """A cause in one sentence or two, which its reason gives best if it is known."""
    return one_line(f"{effect_of(cause)}: {cause.known.reason if cause.known else cause.message}")


def whereabouts(cause: Cause) -> str:
    """The rules that a cause breaks, and what it needs."""
    more = f" and {len(cause.rules) - 1} more" * (len(cause.rules) > 1)
    needs = ", ".join(cause.counterexample.needs)
    return one_line(f"{cause.rules[0]}{more}" + f", with {needs}" * bool(needs))


def counted(count: int, noun: str) -> str:
    """As in `1 cause` and `2 causes`."""
    return f"{count} {noun}{'s' * (count != 1)}"
