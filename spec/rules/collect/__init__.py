"""COLLECT: getting real steps out of Gymnasium envs."""

from replayspec.spec.rules.collect import control, counts, stored

RULES = (*stored.RULES, *counts.RULES, *control.RULES)
