"""HER: hindsight experience replay."""

from replayspec.spec.rules.her import goals, relabelled

RULES = (*goals.RULES, *relabelled.RULES)
