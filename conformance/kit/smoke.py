"""Smoke tests for subjects that are made of functions."""

from collections.abc import Mapping

from replayspec.conformance.kit.verdict import Verdict
from replayspec.spec.errors import AdapterError
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory


def require_functions(factory: Factory, profile: Profile, names: Mapping[str, list[str]]) -> None:
    """Refuse a factory that lacks a function which one of its features names."""
    for feature in sorted(profile.features & names.keys()):
        for name in names[feature]:
            if not callable(getattr(factory, name, None)):
                raise AdapterError(
                    f"The profile declares {feature}, so the factory needs a static method {name}."
                )


def require_completion(verdict: Verdict, advice: str) -> None:
    """Refuse a target on which the simplest trial stops."""
    for violation in verdict.violations:
        if violation.mishap:
            raise AdapterError(f"The smoke test failed: {violation.message}\n{advice}")
