"""SAMPLE: which rows are drawn, and how often."""

from replayspec.spec.rules.sample import draws, harmless

RULES = (*draws.RULES, *harmless.RULES)
