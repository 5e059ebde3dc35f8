"""Which rule a symptom breaks.

Judges name a symptom after the rule that it breaks in a plain history. If the smallest history
that shows it still needs an event, such as a load, then the fault lies there, and the event's own
rule takes the blame. That keeps a fault in `load` out of the other groups, and theirs out of SAVE.
"""

from fnmatch import fnmatchcase
from functools import cache

_SAME, _NO_CLAIM = "=", ""
_CHANCES = "PRIORITY-weights PRIORITY-normalized PRIORITY-proportional SAMPLE-every-step"
_SPLICES = "*-same-episode NSTEP-window SEQUENCE-consecutive STORE-final-obs EPISODE-distinct-ids"
_OWN_CAUSE = "PRIORITY-fresh-handles STORE-arguments-intact SAMPLE-stable-batches SAMPLE-own-*"
_MISCOUNTS = "SAMPLE-every-step SAMPLE-uniform STORE-len STORE-real-rows"
_PASTS = "EPISODE-time EPISODE-earlier-frames"

# For each event, strongest claim first: patterns of symptoms, and the rules that they then break.
_EVENTS: dict[str, dict[str, str]] = {
    "scribbled_arguments": {_OWN_CAUSE: _SAME, "*": "STORE-copies-input"},
    "scribbled_results": {_OWN_CAUSE: _SAME, "*": "SAMPLE-copies-output"},
    "churn": {f"{_CHANCES} STORE-real-rows *-completes": "PRIORITY-no-drift"},
    "scale": {"PRIORITY-fresh-handles": f"{_SAME} STORE-at-scale", "*": "STORE-at-scale"},
    "load": {
        "*-completes": "SAVE-completes",
        "SAMPLE-seeded": "SAVE-exact-resume",
        "EPISODE-* STACK-* NSTEP-window SEQUENCE-* PRIORITY-fresh-handles": "SAVE-episodes",
        "PRIORITY-*": "SAVE-priorities",
        "HER-*": "SAVE-hindsight",
        "*": "SAVE-contents",
    },
    "save": {"SAVE-completes": _SAME, "*": "SAVE-leaves-original"},
    "source": {_OWN_CAUSE: _SAME, "*": "UPDATE-source-unchanged"},
    # One of the target's own steps outstays its turn only if too few copies came to push it out.
    "own_step": {"STORE-eviction": "UPDATE-all-steps"},
    "update": {
        f"{_OWN_CAUSE} UPDATE-*": _SAME,
        "STACK-completes STACK-shape STACK-frames": "UPDATE-single-frames",
        "*-completes": "UPDATE-completes",
        "STORE-eviction": "UPDATE-order",
        f"{_MISCOUNTS} EPISODE-env": "UPDATE-all-steps",
        "EPISODE-distinct-ids": "UPDATE-no-splice UPDATE-new-ids",  # Ids cannot tell which.
        _SPLICES: "UPDATE-no-splice",
        _PASTS: "UPDATE-history",
        "STORE-step-id EPISODE-one-id EPISODE-lookup": "UPDATE-new-ids",
        "PRIORITY-*": "UPDATE-priority",
        "*": "UPDATE-rows",
    },
    "late_update": {
        f"{_CHANCES} STORE-real-rows STORE-eviction *-completes": "PRIORITY-late-update"
    },
    "duplicates": {_CHANCES: "PRIORITY-duplicates"},
    "beta": {"PRIORITY-weights PRIORITY-normalized": "PRIORITY-beta"},
    "clear": {
        f"{_OWN_CAUSE} EPISODE-distinct-ids EPISODE-survives-clear SAMPLE-independent": _SAME,
        "PRIORITY-weights": _NO_CLAIM,
        f"{_PASTS} EPISODE-one-id STACK-eviction": "EPISODE-survives-clear",
        "*": "STORE-clear",
    },
    "cut": {
        "EPISODE-* STORE-flags": "EPISODE-cut",
        f"{_SPLICES} STACK-* NSTEP-*": f"{_SAME} EPISODE-cut",
    },
    "sequence": {
        f"{_OWN_CAUSE} SEQUENCE-* SAMPLE-seeded": _SAME,
        "PRIORITY-*": "SEQUENCE-weight",
        "*": "SEQUENCE-rows",
    },
    "new_step": {"PRIORITY-weights PRIORITY-proportional": "PRIORITY-new-step"},
    # The reward then says nothing of the window, so all that is sure to be wrong is `next_obs`.
    "gamma_0": {"NSTEP-window": "NSTEP-next-obs"},
    "zeros": {},
}

_METHOD_GROUPS = {
    "save": "SAVE",
    "load": "SAVE",
    "sample_sequences": "SEQUENCE",
    "episode": "EPISODE",
    "episodes": "EPISODE",
    "update_priorities": "PRIORITY",
}
_OPTION_GROUPS = {"hindsight": "HER", "stack": "STACK", "n_step": "NSTEP", "priority": "PRIORITY"}

# Symptoms that follow from others, and are dropped when one of those was seen in the same trial.
_UNREADABLE = ("STORE-real-rows", "STORE-exact-values", "STORE-aligned")
FOLLOWS_FROM = {
    "SAMPLE-every-step": _UNREADABLE,
    "SEQUENCE-start": (*_UNREADABLE, "SAMPLE-every-step", "SEQUENCE-anchor"),
    "HER-reward": (*_UNREADABLE, "NSTEP-reward", "NSTEP-window"),
    "HER-flags": ("STORE-flags", "STORE-discount", "NSTEP-flags", "NSTEP-discount"),
    "HER-termination": ("NSTEP-window", "NSTEP-next-obs", "STORE-next-obs", "STORE-final-obs"),
    "HER-goal-choice": ("HER-same-episode", "HER-future", "HER-final", "HER-kept-goal"),
    "PRIORITY-normalized": ("PRIORITY-weights",),
    "SAMPLE-seeded": ("SAMPLE-own-generator", *_UNREADABLE, "NSTEP-reward", "NSTEP-discount"),
}


@cache
def rules_under(event: str, symptom: str) -> tuple[str, ...]:
    """The rules that a symptom breaks if it needs this event, or none if that has no bearing."""
    for patterns, rules in _EVENTS[event].items():
        if any(fnmatchcase(symptom, pattern) for pattern in patterns.split()):
            return tuple(symptom if rule == _SAME else rule for rule in rules.split())
    return ()


def blame(symptom: str, events: frozenset[str]) -> tuple[str, ...]:
    """The rules that a symptom breaks after these events."""
    claims = (rules_under(event, symptom) for event in _EVENTS if event in events)
    return next(filter(None, claims), (symptom,))


@cache
def completion_rules(method: str, options: frozenset[str]) -> tuple[str, ...]:
    """The rules that a call meets by returning properly. If it does not, it breaks the first."""
    groups = [_METHOD_GROUPS.get(method)]
    groups += [group for option, group in _OPTION_GROUPS.items() if option in options]
    if method not in _METHOD_GROUPS:
        groups.append("SAMPLE" if method == "sample" else "STORE")
    return tuple(f"{group}-completes" for group in groups if group)
