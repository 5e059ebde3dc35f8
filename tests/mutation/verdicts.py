"""Survivors and their labels, and the score that follows from them."""

import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

KINDS = ("equivalent", "unspecified", "missed")
TARGET = 0.95


@dataclass(frozen=True)
class Labels:
    excluded: list[str]
    """Modules, classes and functions that are not mutated."""
    kinds: dict[str, str]
    """Each listed survivor's kind, by its name."""

    @classmethod
    def read(cls):
        path = Path(__file__).with_name("survivors.toml")
        tables = tomllib.loads(path.read_text(encoding="utf-8"))
        kinds = {
            f"{place}: {change}": kind
            for kind in KINDS
            for entry in tables.get(kind, ())
            for place, changes in entry["mutants"].items()
            for change in changes
        }
        return cls([place for entry in tables["excluded"] for place in entry["places"]], kinds)

    def excludes(self, mutant):
        return any(f"{mutant.place}.".startswith(f"{place}.") for place in self.excluded)


def summary(rules, kinds):
    """The lines of the report, and whether the run passes.

    `rules` gives, for each mutant's name, the rule that caught it or `None`.
    """
    survivors = [name for name, rule in rules.items() if rule is None]
    unlisted = [name for name in survivors if name not in kinds]
    stale = [name for name in kinds if name not in survivors]
    counts = Counter(kinds.get(name, "missed") for name in survivors)
    caught = len(rules) - len(survivors)
    specified = caught + counts["missed"]
    lines = [
        *(f"Survives, but is not listed: {name}" for name in unlisted),
        *(f"Is listed, but {'is caught' if n in rules else 'is gone'}: {n}" for n in stale),
        f"{caught:5} caught, {Counter(rules.values())['hang']} of them as hangs",
        *(f"{counts[kind]:5} {kind}" for kind in KINDS),
        f"Caught {caught} of the {specified} mutants that change specified behaviour: "
        f"{caught / specified:.1%}. The target is {TARGET:.0%}.",
    ]
    return lines, caught >= TARGET * specified and not unlisted and not stale
