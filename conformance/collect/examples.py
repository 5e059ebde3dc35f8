"""The COLLECT rules' worked examples, run on any target."""

from typing import Any

from replayspec.conformance.collect.session import Session
from replayspec.conformance.kit.arrays import Malformed, column, lookup, plain
from replayspec.conformance.kit.evidence import Evidence
from replayspec.conformance.kit.examples import ANY, Line, Row, failed, is_declared, same_in_order
from replayspec.conformance.kit.guard import CallFailed, Guard
from replayspec.conformance.report.record import FailedExample
from replayspec.spec.errors import Unsupported
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import Factory
from replayspec.spec.rules.rule import Example, Rule


def applies(profile: Profile, rule: Rule, example: Example) -> bool:
    """Whether the profile declares all that the example uses."""
    return is_declared(profile, rule, _session(example).features)


def run_example(
    factory: Factory, profile: Profile, rule: Rule, example: Example, guard: Guard
) -> FailedExample | None:
    """Play an example that `applies`. Return how it failed, if it did."""
    notes = Evidence(guard, frozenset(), "")
    try:
        lines = lines_of(factory, profile, example, notes)
    except Unsupported:
        return None
    except (CallFailed, Malformed) as error:
        return failed(rule, example, error)
    # A table shows one outcome, where a rule may leave a choice, as of how many steps to take.
    is_broken = any(rule.id in violation.rules for violation in notes.verdict.violations)
    return failed(rule, example, lines) if is_broken and not same_in_order(example, lines) else None


def lines_of(factory: Factory, profile: Profile, example: Example, notes: Evidence) -> list[Line]:
    """What the example's last call gives. The rules that its calls break go to `notes`."""
    notes.guard.position = 0
    read = _config if example.calls[-1]["call"] == "from_env" else _collected
    return [Line(plain(dict(row))) for row in read(factory, profile, example, notes)]


def _session(example: Example) -> Session:
    return Session(**example.given, calls=example.calls[:-1])


def _config(factory: Factory, profile: Profile, example: Example, notes: Evidence) -> list[Row]:
    from replayspec.conformance.collect.configs import judge_from_env

    result = judge_from_env(factory, _session(example), example.given["space"], notes)
    return [{"refused": True} if isinstance(result, Exception) else {**result, "refused": False}]


def _collected(factory: Factory, profile: Profile, example: Example, notes: Evidence) -> list[Row]:
    from replayspec.conformance.collect.player import Player, SessionOver

    case, names = _session(example), list(example.expected[0])
    stored: list[Row] = []
    reported: list[Row] = []
    resets: list[int] = []
    try:
        player = Player(factory, profile, case, notes)
        world = player.world
        for notes.guard.position, call in enumerate(case.calls, 1):
            result = player.play(call)
            reported += [_figures(result, names)] if call.call == "collect" else []
            resets += [env for env, _ in world.resets]
            taken: dict[Any, Any] = {step.place: step.action for step in world.steps}
            seen: dict[Any, Any] = player.policy.seen
            stored = [] if player.buffer.clears else stored
            for row in player.buffer.rows:
                more = {"taken": taken.get(row.place), "seen": seen.get(row.place)}
                stored.append({**vars(row), **row.fields, **more})
    except SessionOver:
        if case.limits_buffer:  # A collector may decline such a buffer.
            raise Unsupported("The buffer was refused.") from None
        return [*reported, {**dict.fromkeys(names, ANY), "refused": False}]
    match example.calls[-1]["call"]:
        case "stored":
            return sorted(stored, key=lambda row: row["env"])
        case "reported":
            return reported
        case "totals":
            return [_figures(notes.guard.call("stats", getattr, player.collector, "stats"), names)]
    return [
        {"resets": resets.count(env), "closed": env in world.closed} for env in range(case.num_envs)
    ]


def _figures(stats: Any, names: list[str]) -> Row:
    if isinstance(stats, BaseException):
        return {"refused": True}
    returned = (name for name in names if lookup(stats, name) is not None)
    return {**{name: column(stats, (name,), None) for name in returned}, "refused": False}
