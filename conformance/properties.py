"""The buffer rules as a Hypothesis property, for a `@given` test of your own."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from hypothesis.strategies import SearchStrategy

from replayspec.conformance.buffers.generate.anything import any_history
from replayspec.conformance.buffers.generate.stretch import with_room
from replayspec.conformance.buffers.history import Add, History, Sample
from replayspec.conformance.buffers.subject import BufferSubject
from replayspec.conformance.kit.case import Scope
from replayspec.conformance.workers.pool import Runner
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory

_ROOMY = 2048


def histories(profile: Profile | None = None) -> SearchStrategy[History]:
    """A strategy of histories that use only what the profile declares.

    They draw too little to test how often each step comes. `check` does that.
    """
    return any_history(Scope(profile or Profile(), "default"))


def check_history(
    factory: Factory, history: History | Mapping[str, Any], *, strict: bool = False, seed: int = 0
) -> None:
    """Play one history on a new buffer, and raise `AssertionError` if it breaks a MUST.

    Args:
        factory: The backend, with its `profile`.
        history: One from `histories`, or a counterexample's `case`.
        strict: Whether a broken SHOULD raises too.
        seed: Seeds the global generators meanwhile, so that a failure repeats.
    """
    __tracebackhide__ = True
    runner, history = Runner(factory), History.model_validate(history)
    profile = runner.profile()
    trial = partial(runner.trial, BufferSubject(), profile, seed=seed, seconds=profile.call_seconds)
    broken = [each for each in trial(history).violations if strict or each.is_harmful]
    if broken and not strict and all(each.message.startswith("factory raised") for each in broken):
        # To refuse a small capacity harms no learner.
        roomy = trial(history.but(config=with_room(history.config, _ROOMY))).violations
        if not any(each.message.startswith("factory") for each in roomy):
            return
    if broken and not strict and all(each.is_excusable for each in broken):
        habits = trial(_showing_edges(history)).violations
        if any(each.about == "presence" and not each.is_harmful for each in habits):
            return
    if broken:
        worst = min(broken, key=lambda each: (not each.is_harmful, each.is_excusable))
        case = history.until(worst.position).tidied().model_dump(mode="json", exclude_defaults=True)
        raise AssertionError(f"{worst.account}\nTo keep it as a test: @example({case})")


def _showing_edges(history: History) -> History:
    """One in which a buffer shows whether it keeps, or draws, other steps than the default."""
    config = history.config
    episodes = [Add(steps=3, ends=end * config.num_envs) for end in "TX."]
    lap = [call for add in episodes for call in (add, Sample())]
    return History(config=config, calls=tuple(lap * (2 + config.env_capacity // 9)))
