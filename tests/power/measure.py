"""Measure how far the suite can be trusted. Run it with `nox -s power -- --help`."""

import argparse
import re
import statistics
import sys
from collections import Counter
from functools import partial

from replayspec.fast_target import FastTarget
from replayspec.refimpl.target import ReferenceTarget
from replayspec.spec.rules.registry import RULES
from tests.correct.catalogue import BROKEN_SHOULDS, CORRECT
from tests.faulty.catalogue import FAULTS
from tests.harmless.catalogue import HARMLESS
from tests.power.hunt import forget_cases, hunt, whole_run
from tests.power.pairs import are_both_reported, combined, fault_pairs

MAX_MEDIAN_STEPS = 8
LEAST_WITH_ONE_CAUSE, LEAST_WITH_BOTH = 0.95, 0.9


def catch(options):
    """Is each fault blamed on its rule on every seed, with all features and with the fewest?"""
    faults, misses, sizes, runs = chosen_faults(options), Counter(), [], 0
    for seed in options.seeds:
        forget_cases()
        for fault in faults:
            for features, backend in (("all", fault.backend), ("fewest", fault.narrowed())):
                # Sizes come from seed 0. On the others, reducing would only cost time.
                shrink = fault.effort != "deep" and seed == 0
                found, runs = hunt(fault, backend, seed, shrink=shrink), runs + 1
                if found.caught is None:
                    misses[fault.name] += 1
                    blamed = sorted({rule for f in found.others for rule in f.violation.rules})
                    say(f"missed: {fault.name}, seed {seed}, {features} features", *blamed)
                elif shrink:
                    sizes.append(found.caught.case.size)
        say(f"seed {seed}: {misses.total()} misses so far")
    say(f"{len(faults) - len(misses)} of {len(faults)} faults were caught on every seed.")
    say(f"{runs - misses.total()} of {runs} runs caught their fault.")
    if sizes:
        say(f"Steps in a counterexample: median {statistics.median(sizes):g}, most {max(sizes)}.")
    return not misses and statistics.median(sizes or [0]) <= MAX_MEDIAN_STEPS


def causes(options):
    """Does each fault give exactly one cause, in a whole run with the features that it needs?"""
    counts = Counter()
    for fault in chosen_faults(options):
        found = causes_of(fault.narrowed(), options, bool)
        counts[min(len(found), 2)] += 1
        if len(found) != 1:
            say(f"{fault.name}: {len(found)} causes", *(cause.rules[0] for cause in found))
    say(f"Of {counts.total()} faults, {counts[1]} gave one cause, and {counts[0]} none.")
    return counts[1] >= LEAST_WITH_ONE_CAUSE * counts.total()


def pairs(options):
    """With two faults in one backend, is each reported, in a cause of its own?"""
    chosen, both = fault_pairs(chosen_faults(options), options.pairs, options.seeds[0]), 0
    for first, second in chosen:
        has_both = partial(are_both_reported, first, second)
        found = causes_of(combined(first, second), options, has_both)
        if has_both(found):
            both += 1
        else:
            say(f"{first.name} and {second.name}:", *(",".join(cause.rules) for cause in found))
    say(f"Both faults were reported in {both} of {len(chosen)} pairs.")
    return both >= LEAST_WITH_BOTH * len(chosen)


def causes_of(backend, options, is_enough):
    """Quick effort does not look for small errors of probability, so default effort follows it."""
    found = whole_run(backend, options.seeds[0], options.effort).causes
    if options.effort == "quick" and not is_enough(found):
        return whole_run(backend, options.seeds[0], "default").causes
    return found


def fairness(options):
    """Is a correct backend ever accused, or anything that it declares left unexercised?"""
    backends = {"reference": ReferenceTarget, "fast": FastTarget, **CORRECT}
    backends |= {design.__name__: design for design in HARMLESS}
    backends = {name: each for name, each in backends.items() if re.search(options.match, name)}
    wrong = 0
    for seed in options.seeds:
        forget_cases()
        for name, backend in backends.items():
            run = whole_run(backend, seed, options.effort).results
            accused = with_status("failed", run) - BROKEN_SHOULDS.get(name, set())
            if backend in HARMLESS:
                accused = {rule for rule in accused if RULES[rule].level == "MUST"}
            for what, rules in (("accused", accused), ("idle", with_status("not_exercised", run))):
                if rules:
                    wrong += 1
                    say(f"{what}: {name}, seed {seed}", *sorted(rules))
        say(f"seed {seed}: {wrong} false alarms or unexercised runs so far")
    say(f"{len(backends)} backends on {len(options.seeds)} seeds: {wrong} in all.")
    return not wrong


def with_status(status, run):
    return {result.rule for result in run if result.status == status}


def chosen_faults(options):
    return [
        fault
        for fault in FAULTS.values()
        if re.search(options.match, f"{fault.name} {fault.rule}")
        and (options.deep or fault.effort != "deep")
    ]


def say(*words):
    print(*words, flush=True)


PARTS = {
    "catch": (catch, 20),
    "causes": (causes, 1),
    "pairs": (pairs, 1),
    "fairness": (fairness, 50),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all")
    parser.add_argument("--seeds", type=int, dest="count", help="20 to catch, 50 for fairness")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--match", default="", help="a regular expression for names and rules")
    parser.add_argument("--pairs", type=int, default=100, help="how many to draw")
    parser.add_argument("--deep", action="store_true", help="also the faults that need size")
    parser.add_argument(
        "--effort", choices=["quick", "default"], default="default", help="of all but catch"
    )
    options, passed = parser.parse_args(), True
    for name in options.part or PARTS:
        part, count = PARTS[name]
        options.seeds = range(options.first_seed, options.first_seed + (options.count or count))
        say(f"== {part.__doc__}")
        passed &= part(options)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
