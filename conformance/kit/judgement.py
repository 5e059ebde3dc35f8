"""How the padding and collection subjects set up a trial, and note what it shows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from replayspec.conformance.kit.arrays import Malformed, equal, plain
from replayspec.conformance.kit.guard import CallFailed, Guard
from replayspec.conformance.kit.subject import Verdict, Violation
from replayspec.spec.errors import AdapterError
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory
from replayspec.spec.tree import Tree

_MAX_SHOWN = 300


@dataclass
class Judgement:
    """The notes of one trial."""

    guard: Guard
    needs: frozenset[str]
    picture: str
    verdict: Verdict = field(default_factory=Verdict)

    def expect(
        self, rule: str, holds: object, message: str, allowed: Any = "", actual: Any = ""
    ) -> bool:
        """Note that a rule's situation occurred, and whether the backend handled it."""
        return self.expect_as(rule, rule, holds, message, allowed, actual)

    def expect_as(
        self, cause: str, rule: str, holds: object, message: str, allowed: Any, actual: Any
    ) -> bool:
        """The same for a symptom whose rule depends on the case, and may change as it shrinks."""
        if holds:
            self.verdict.met.add(rule)
        else:
            self._note(cause, rule, message, _shown(allowed), _shown(actual), stopped=False)
        return bool(holds)

    def expect_equal(self, rule: str, subject: str, allowed: Tree, actual: Tree) -> bool:
        """Judge two values of one layout, whatever their dtypes."""
        return self.expect(rule, equal(allowed, actual), f"{subject} is wrong.", allowed, actual)

    @contextmanager
    def completing(self, rule: str) -> Iterator[None]:
        """End the trial at a failed call or an unreadable result, which breaks `rule`."""
        try:
            yield
        except CallFailed as failure:
            self._note(failure.mishap, rule, str(failure), "", "", stopped=True)
        except Malformed as malformed:
            self._note("malformed", rule, f"The target {malformed}", "", "", stopped=True)
        else:
            self.verdict.met.add(rule)

    def _note(
        self, cause: str, rule: str, message: str, allowed: str, actual: str, *, stopped: bool
    ) -> None:
        if all(violation.cause != cause for violation in self.verdict.violations):
            where = self.needs, self.guard.position, self.picture
            violation = Violation(cause, (rule,), message, allowed, actual, *where, stopped)
            self.verdict.violations.append(violation)


def _shown(value: Any) -> str:
    text = str(plain(value))
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]} ..."


def require_functions(factory: Factory, profile: Profile, names: Mapping[str, list[str]]) -> None:
    """Refuse a factory that lacks a function which one of its features names."""
    for feature in sorted(profile.features & names.keys()):
        for name in names[feature]:
            if not callable(getattr(factory, name, None)):
                raise AdapterError(
                    f"The profile declares {feature}, so the factory needs a static method {name}."
                )


def require_completion(trial: Callable[[], Verdict], advice: str) -> None:
    """Refuse a target on which the simplest trial stops."""
    for violation in trial().violations:
        if violation.stopped:
            raise AdapterError(f"The smoke test failed: {violation.message}\n{advice}")
