"""The record of a faulty backend: the rule meant for it, and the fewest features that it needs."""

from dataclasses import dataclass

from replayspec import Profile


@dataclass(frozen=True)
class Fault:
    backend: type
    rule: str
    features: tuple[str, ...]
    effort: str

    @property
    def name(self):
        return self.backend.__name__

    def narrowed(self):
        """The backend, declaring only the features that the fault needs."""
        profile = self.backend.profile.model_copy(
            update={"features": Profile(features=self.features).features}
        )
        return type(self.name, (self.backend,), {"profile": profile})


def fault(rule, *features, effort="default"):
    """Record a class as a faulty backend."""

    def record(backend):
        backend.fault = Fault(backend, rule, features, effort)
        return backend

    return record
