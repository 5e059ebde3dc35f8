"""PADDING: the bootstrap step, padded batches and GAE."""

from replayspec.spec.rules.padding import advantages, batches, bootstrap

RULES = (*bootstrap.RULES, *batches.RULES, *advantages.RULES)
