"""Backends with two planted faults."""

import random
from itertools import combinations

from replayspec import Profile
from tests.correct.ring import Ring


def fault_pairs(faults, count, seed):
    """Random pairs of the faults that can be put in one class without one replacing the other."""
    plain = [f for f in faults if issubclass(f.backend, Ring) and f.backend.profile is Ring.profile]
    overrides = {fault: _overrides(fault) for fault in plain}
    pairs = [(a, b) for a, b in combinations(plain, 2) if overrides[a].isdisjoint(overrides[b])]
    return random.Random(seed).sample(pairs, min(count, len(pairs)))


def combined(first, second):
    """One backend with both, which declares the features that either needs."""
    profile = Profile(features={*first.features, *second.features})
    return type(
        f"{first.name}And{second.name}", (first.backend, second.backend), {"profile": profile}
    )


def are_both_reported(first, second, causes):
    """Whether each fault's rule is in a cause, and these are not the same one."""
    return any(
        one is not other and first.rule in one.rules and second.rule in other.rules
        for one in causes
        for other in causes
    )


def _overrides(fault):
    own = [kind for kind in fault.backend.__mro__ if kind not in Ring.__mro__]
    return {name for kind in own for name in vars(kind) if name[0] != "_" and name != "fault"}
