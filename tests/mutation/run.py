"""Mutate the reference, and count the mutants that the conformance suite catches."""

import argparse
import gc
import hashlib
import json
import os
import pickle
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.mutation.mutants import modules_in, mutants_of
from tests.mutation.verdicts import Labels, summary

_ROOT = Path(__file__).parents[2]
_SPOT_CHECK = 10
_BEFORE_MEASURING = 40
_NEARBY = 6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=_ROOT / ".mutation_cache", metavar="FOLDER")
    parser.add_argument(
        "--in-full",
        choices=["none", "suspects", "all"],
        default="suspects",
        help=f"which survivors of their {_SPOT_CHECK} likeliest cases get all that reach them. "
        "The default spares those that are listed as equivalent or unspecified.",
    )
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="replayspec-mutants-") as scratch:
        package = Path(scratch, "replayspec")
        shutil.copytree(_ROOT / "src/replayspec", package)
        sys.path.insert(0, scratch)
        sys.dont_write_bytecode = False  # Every fork imports the reference again.
        tempfile.tempdir = scratch  # A mutant that hangs cannot tidy up.
        lines, passed = _measure(package, options.cache, options.in_full)
    print(*lines, f"CPU time: {sum(os.times()[:4]):.0f} s", sep="\n")
    sys.exit(not passed)


def _measure(package, cache, in_full):
    from tests.mutation.trials import STILLBORN  # Only now does it import the scratch copy.

    labels = Labels.read()
    everything = [
        mutant
        for module, path in modules_in(package).items()
        for mutant in mutants_of(module, path.read_text(encoding="utf-8"))
    ]
    mutants = [mutant for mutant in everything if not labels.excludes(mutant)]
    search, rules = Search(cache, _digest(package)), {}
    for done, mutant in enumerate(mutants):
        is_suspect = labels.kinds.get(mutant.name, "missed") == "missed"
        whole = in_full == "all" or (in_full == "suspects" and is_suspect)
        rules[mutant.name] = search.broken_rule(mutant, whole)
        if done % 100 == 0:
            print(f"{done} of {len(mutants)}", file=sys.stderr)
    viable = {name: rule for name, rule in rules.items() if rule != STILLBORN}
    lines, passed = summary(viable, labels.kinds)
    head = (
        f"{len(everything)} mutants, of which {len(everything) - len(mutants)} are in excluded "
        f"places and {len(rules) - len(viable)} do not import."
    )
    return [head, *lines], passed


def _digest(package):
    folders = [package / name for name in ("spec", "runtime", "refimpl", "conformance")]
    paths = [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    paths.append(Path(__file__).with_name("trials.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


class Search:
    """Looks for a trial that each mutant fails, the likeliest first.

    A result is kept until the code changes. After that, it only says which trial to try first.
    """

    def __init__(self, cache, digest):
        from tests.mutation import trials

        self._first_failure, self._digest = trials.first_failure, digest
        recording = cache / f"trials-{digest}.pickle"
        if not recording.exists():
            for outdated in cache.glob("trials-*.pickle"):
                outdated.unlink()
            recording.write_bytes(pickle.dumps(trials.record()))
        self._trials = pickle.loads(recording.read_bytes())
        self._log = cache / "results.jsonl"
        self._log.touch()
        results = map(json.loads, self._log.read_text().splitlines())
        self._results = {result["mutant"]: result for result in results}
        self._killers = defaultdict(list)
        trials.warm_up(self._trials)
        gc.freeze()  # Otherwise each fork's collector touches, and so copies, all of the cases.

    def broken_rule(self, mutant, whole):
        """The first rule that the mutant is seen to break, or `None`."""
        result = self._results.get(mutant.name, {})
        is_current = result.get("digest") == self._digest
        if not (is_current and (result["rule"] or result["whole"] or not whole)):
            trials = self._likeliest_first(mutant, result.get("seed"))
            trials = trials if whole else trials[:_SPOT_CHECK]
            trial, rule = (trials and self._first_failure(mutant, trials)) or (None, None)
            result = {"mutant": mutant.name, "rule": rule, "seed": trial and trial.seed}
            result |= {"whole": whole, "cases": len(trials), "digest": self._digest}
            with self._log.open("a") as log:
                print(json.dumps(result), file=log)
        if result["rule"]:
            self._killers[mutant.place].insert(0, result["seed"])
        return result["rule"]

    def _likeliest_first(self, mutant, last_killer):
        nearby = list(dict.fromkeys(self._killers[mutant.place]))[:_NEARBY]
        reaching = [trial for trial in self._trials if trial.reaches(mutant)]
        reaching.sort(key=lambda t: (t.seed != last_killer, t.case.cost > 1, t.seed not in nearby))
        # Measurements of frequencies are slow, but likeliest once a few dozen cases have passed.
        first, rest = reaching[:_BEFORE_MEASURING], reaching[_BEFORE_MEASURING:]
        rest.sort(key=lambda t: (t.seed not in nearby, t.case.cost == 1))
        return first + rest


if __name__ == "__main__":
    main()
