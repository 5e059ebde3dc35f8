"""The sessions of one run."""

from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any, get_args

from replayspec.conformance.collect.session import SWITCHES, Call, Mode, Session, Space
from replayspec.conformance.kit.case import Scope
from replayspec.conformance.kit.outline import ENDS, Outline
from replayspec.conformance.kit.subject import Campaign
from replayspec.spec.profile import Profile

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_GENERATED = {"quick": 2, "default": 40, "deep": 300}
_SCRIPTS = (
    ((5, "terminated"), (2, "truncated")),
    ((1, "truncated"), (2, "both")),
    ((2, "terminated"),),
)


def _collect(**arguments: Any) -> Call:
    return Call(call="collect", **arguments)


def campaigns(scope: Scope) -> list[Campaign]:
    """Fixed sessions in which every rule's situation occurs, then generated ones in each mode."""
    profile, count = scope.profile, _GENERATED[scope.effort]
    plan = [Campaign.of("every use of a collector", _fixed(profile))]
    for mode in _modes(profile):
        plan.append(Campaign(f"{mode} envs", partial(_generated, mode, profile), count, wave=1))
    return plan


def _modes(profile: Profile) -> list[Mode]:
    names: dict[Mode, str] = {mode: f"vector_{mode}" for mode in get_args(Mode)}
    names["single"] = "collector"
    return [mode for mode, feature in names.items() if feature in profile.features]


def _fixed(profile: Profile) -> list[Session]:
    modes, sessions = _modes(profile), []
    reset, few, many = Call(call="reset_env"), _collect(n_step=2), _collect(n_step=8)

    def add(mode: Mode, *calls: Call, **options: Any) -> None:
        usable = [call for call in calls if call.features <= profile.features]
        session = Session(**{"envs": _SCRIPTS, **options}, mode=mode, calls=usable)
        if session.features <= profile.features:
            sessions.append(session)

    for space, mode in zip(get_args(Space), cycle(get_args(Mode))):
        add(mode, space=space)
    if not modes:
        return sessions
    for mode in modes:
        again = _collect(n_step=9, reset_before_collect=True)
        add(mode, reset, few, many, few, again, reset, few)
        add(mode, reset, _collect(n_episode=2), few, _collect(n_episode=4))
        add(mode, reset, _collect(n_episode=7))
        add(mode, reset, many, reuse=mode != "single")
        add(mode, reset, many, infos=True)
        add(mode, reset, many, infos=True, dicts=True)
        add(mode, reset, many, few, stack="zeros", stacked_env=True)
        add(mode, reset, many, lockstep=True, envs=_SCRIPTS[:2])
        add(mode, reset, many, featureless=True, envs=_SCRIPTS[:2])
    # Each of these runs in one mode, the most demanding first.
    variants: list[dict[str, Any]] = [{n: True} for n in ("noise", "extras", "dicts", "lockstep")]
    variants += [{"stack": "zeros"}, {"stack": "repeat"}]
    for options, mode in zip(variants, cycle(reversed(modes))):
        add(mode, reset, many, few, reset, few, **options)
    for name in "reset_buffer", "reset_stats", "reset":
        add("single", reset, _collect(n_step=3), Call(call=name), many)
    add(modes[-1], reset, _collect(n_step=9, random=True))
    add(modes[-1], few, reset, few, Call(call="close"), few)
    add("single", reset, _collect(n_step=10))
    # A single env needs nothing of a buffer, so each of these is the first thing to refuse.
    add("single", reset, few, lockstep=True, extras=True)
    add("single", reset, few, lockstep=True, infos=True)
    for name in "reset_env", "reset_buffer":
        add("single", reset, few, Call(call=name), few, lockstep=True)
    return sessions


def _generated(mode: Mode, profile: Profile) -> "SearchStrategy[Session]":
    from hypothesis import strategies as st

    def sometimes(feature: str) -> "SearchStrategy[bool]":
        return st.sampled_from([False, False, True] if feature in profile.features else [False])

    arguments = {
        "random": sometimes("collect_random"),
        "reset_before_collect": sometimes("collector"),
    }
    calls = [st.builds(_collect, n_step=st.integers(1, 14), **arguments)]
    if "collect_episodes" in profile.features:
        calls.append(st.builds(_collect, n_episode=st.integers(1, 7), **arguments))
    others = [Call(call=name) for name in ("reset_env", "reset_buffer", "reset_stats", "reset")]
    calls.append(st.sampled_from([call for call in others if call.features <= profile.features]))
    episode = st.builds(Outline, st.sampled_from([2, 1, 3, 4, 7]), st.sampled_from(ENDS[:3]))
    script = st.lists(episode, min_size=1, max_size=3)
    stacks: list[dict[str, Any]] = [{}, {}]
    for feature, stacked_env in ("collect_stacks", False), ("collect_stacked_envs", True):
        if feature in profile.features:
            stacks += [{"stack": pad, "stacked_env": stacked_env} for pad in ("zeros", "repeat")]

    def session(calls: list[Call], stack: dict[str, Any], **options: Any) -> Session:
        return Session(mode=mode, calls=[Call(call="reset_env"), *calls], **stack, **options)

    switches = {name: sometimes(SWITCHES[name]) for name in ("noise", "extras", "infos", "dicts")}
    return st.builds(
        session,
        envs=st.lists(script, min_size=1, max_size=1 if mode == "single" else 4),
        calls=st.lists(st.one_of(calls), min_size=2, max_size=5),
        stack=st.sampled_from(stacks),
        reuse=st.just(False) if mode == "single" else st.booleans(),
        **switches,
    )
