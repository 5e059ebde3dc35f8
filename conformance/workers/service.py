"""Everything that is done in the process that holds the backend."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from replayspec.conformance.engine.generate import generate
from replayspec.conformance.kit.guard import Casualty, Guard
from replayspec.conformance.kit.subject import Case, Scope, Verdict
from replayspec.conformance.subjects import SUBJECTS
from replayspec.conformance.targets import profile_of
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory

STARTUP_SECONDS = 120


class Host:
    """Serves the engine's requests for one factory."""

    def __init__(self, factory: Factory, guard: Guard) -> None:
        self._factory, self._guard = factory, guard
        self._profile = profile_of(factory)

    def profile(self) -> Profile:
        """What the target declares."""
        return self._profile

    def smoke(self, subject: str, scope: Scope) -> str | None:
        """Why the target is not that kind of subject, or `None` once its smoke test has passed."""
        if absence := SUBJECTS[subject].absence(self._factory, self._profile):
            return absence
        self._guard.seconds = max(self._profile.call_seconds, STARTUP_SECONDS / 2)
        with _global_seed(0):
            SUBJECTS[subject].smoke(self._factory, scope, self._guard)
        return None

    def generate(self, subject: str, scope: Scope, index: int, seed: int) -> list[Case]:
        """The cases of one campaign."""
        return generate(SUBJECTS[subject].campaigns(scope)[index], seed)

    def trial(
        self, subject: str, case: Case, seed: int, seconds: float, casualty: Casualty | None = None
    ) -> Verdict:
        """Run and judge one case, with a time limit for each call."""
        self._guard.position, self._guard.seconds, self._guard.casualty = 0, seconds, casualty
        with _global_seed(seed):
            return SUBJECTS[subject].trial(self._factory, self._profile, case, self._guard)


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
