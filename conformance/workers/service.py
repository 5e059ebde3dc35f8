"""Everything that is done in the process that holds the backend."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from replayspec.conformance.kit.case import Case
from replayspec.conformance.kit.guard import Casualty, Guard
from replayspec.conformance.kit.subject import Campaign, Subject
from replayspec.conformance.kit.verdict import Verdict
from replayspec.conformance.report.record import FailedExample
from replayspec.conformance.targets import profile_of
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory
from replayspec.spec.rules.rule import Example, Rule


class Host:
    """Serves the engine's requests for one factory."""

    def __init__(self, factory: Factory, guard: Guard) -> None:
        self._factory, self._guard = factory, guard
        self._profile = profile_of(factory)

    def profile(self) -> Profile:
        """What the target declares."""
        return self._profile

    def absence(self, subject: Subject) -> str | None:
        """Why the target is not that kind of subject, if it is not."""
        return subject.absence(self._factory, self._profile)

    def generate(self, campaign: Campaign, seed: int) -> list[Case]:
        """The cases of one campaign."""
        from replayspec.conformance.workers.generate import generate  # Hypothesis is slow to load.

        return generate(campaign, seed)

    def trial(
        self,
        subject: Subject,
        profile: Profile,
        case: Case,
        seed: int,
        seconds: float,
        casualty: Casualty | None = None,
    ) -> Verdict:
        """Run and judge one case, with a time limit for each call."""
        self._guard.position, self._guard.seconds, self._guard.casualty = 0, seconds, casualty
        with _global_seed(seed):
            return subject.trial(self._factory, profile, case, self._guard)

    def example(
        self, subject: Subject, profile: Profile, rule: Rule, example: Example
    ) -> FailedExample | None:
        """Run one of the spec's worked examples."""
        guard = self._guard
        guard.position, guard.seconds, guard.casualty = 0, profile.call_seconds, None
        with _global_seed(0):
            return subject.examples.run_example(self._factory, profile, rule, example, guard)


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Make a backend that draws from global generators repeatable, and put them back after."""
    torch = sys.modules.get("torch")
    before = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    random.seed(seed)
    np.random.seed(seed)
    if torch:
        torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
        if torch:
            torch.set_rng_state(before[2])
