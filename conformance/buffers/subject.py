"""Buffers, as the engine sees them."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from replayspec.conformance.buffers.evidence import Docket
from replayspec.conformance.buffers.explain.narration import narrate
from replayspec.conformance.buffers.history import History
from replayspec.conformance.buffers.plan import campaigns
from replayspec.conformance.buffers.play.driver import Stopped
from replayspec.conformance.buffers.play.player import Player
from replayspec.conformance.buffers.smoke import smoke
from replayspec.conformance.kit.guard import Guard
from replayspec.conformance.kit.subject import Campaign, Scope, Subject, Verdict
from replayspec.spec.errors import AdapterError, Unsupported
from replayspec.spec.features import BUFFER_FEATURES
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory


class BufferSubject(Subject):
    """A backend with `add` and `sample`."""

    groups = tuple("STORE SAMPLE EPISODE STACK NSTEP PRIORITY HER SEQUENCE UPDATE SAVE".split())  # noqa: SIM905
    case_type = History

    def absence(self, factory: Factory, profile: Profile) -> str | None:
        """A target without `add` that declares only other features is no buffer."""
        only_others = profile.features and profile.features.isdisjoint(BUFFER_FEATURES)
        return "the target is not a buffer" if only_others and not hasattr(factory, "add") else None

    def smoke(self, factory: Factory, scope: Scope, guard: Guard) -> None:
        """Add a few steps and sample."""
        if not callable(factory):
            raise AdapterError(
                f"The target, a {type(factory).__name__}, is not callable. Give the class."
            )
        smoke(factory, scope, guard)

    def campaigns(self, scope: Scope) -> Sequence[Campaign]:
        """Plain histories first, then options, their pairs, and events."""
        return campaigns(scope)

    def trial(self, factory: Factory, profile: Profile, case: History, guard: Guard) -> Verdict:
        """Play one history."""
        verdict = self._play(factory, profile, case, guard)
        if case.zeros and verdict.violations and not any(v.stopped for v in verdict.violations):
            # Zeros do not say where they came from, so a fault that needs none is told without.
            plain = self._play(factory, profile, case.but(zeros=False), guard)
            return plain if plain.violations else verdict
        return verdict

    def _play(self, factory: Factory, profile: Profile, case: History, guard: Guard) -> Verdict:
        docket, refused, guard.position = Docket(guard), None, 0
        with tempfile.TemporaryDirectory(prefix="replayspec-") as folder, suppress(Stopped):
            try:
                player = Player.begin(factory, profile, case, docket, Path(folder))
                for position, call in enumerate(case.calls):
                    guard.position = position
                    player.play(call)
            except Unsupported as refusal:
                refused = str(refusal) or "no reason given"
        verdict = docket.verdict()
        told = [
            replace(each, picture=f"{narrate(case.until(each.position))}\n{each.picture}")
            for each in verdict.violations
        ]
        return replace(verdict, violations=told, refusal=refused)
