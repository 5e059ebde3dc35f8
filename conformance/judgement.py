"""What the padding and collection subjects share: episode outlines, and a trial's notes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from pydantic import NonNegativeInt

from replayspec.conformance.buffers.columns import Malformed, column
from replayspec.conformance.guard import CallFailed, Guard
from replayspec.conformance.subject import Campaign, Case, Verdict, Violation
from replayspec.spec.errors import AdapterError
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory
from replayspec.spec.tree import Array, KeyPath, Tree, leaves

End: TypeAlias = Literal["terminated", "truncated", "both", "open"]
ENDS: tuple[End, ...] = get_args(End)
_MAX_SHOWN = 300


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


def equal(first: Tree, second: Tree) -> bool:
    """Whether two trees hold the same numbers in the same places."""
    ours, theirs = dict(leaves(first)), dict(leaves(second))
    try:
        # Lists compare a large integer with a float exactly, where arrays would round it first.
        return ours.keys() == theirs.keys() and all(
            np.asarray(leaf).tolist() == np.asarray(theirs[path]).tolist()
            for path, leaf in ours.items()
        )
    except ValueError:  # A ragged list.
        return False


def read_like(template: Tree, result: Any, path: KeyPath) -> Tree:
    """The arrays at `path` of a result, nested as `template` is, in any shape."""
    if isinstance(template, dict):
        return {key: read_like(part, result, (*path, key)) for key, part in template.items()}
    return column(result, path, None)


def numbers(value: Any, name: str, shape: tuple[int, ...] | None = None) -> Array:
    """A result that is itself an array."""
    return column({name: value}, (name,), shape)


def plain(tree: Tree) -> Any:
    """A tree in lists and Python numbers."""
    if isinstance(tree, dict):
        return {key: plain(branch) for key, branch in tree.items()}
    return tree.tolist() if isinstance(tree, np.ndarray | np.generic) else tree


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


def fixed_campaign(name: str, cases: Sequence[Case]) -> Campaign:
    """A campaign that tries each of these cases, whatever the seed."""

    def strategy() -> Any:
        from hypothesis import strategies

        return strategies.sampled_from(cases)

    return Campaign(name, strategy, len(cases))
