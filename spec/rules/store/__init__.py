"""STORE: what is kept, and that it comes back unchanged."""

from replayspec.spec.rules.store import contents, harmless, keeping

RULES = (*contents.RULES, *keeping.RULES, *harmless.RULES)
