"""The campaigns of one run: plain histories first, then options, their pairs, and events."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

from replayspec.conformance.buffers.history import Add, Churn, Clear, History, Prioritize
from replayspec.conformance.buffers.ledger import Ledger
from replayspec.conformance.buffers.statistics import DRAWS
from replayspec.conformance.buffers.theme import Theme
from replayspec.conformance.buffers.values import Codebook
from replayspec.conformance.subject import Campaign, Scope
from replayspec.spec.profile import OPTIONS, options_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

# Histories in a run, shared between the themes by weight, and the most for one unit of weight.
_HISTORIES = {"quick": (250, 8), "default": (2000, 60), "deep": (10_000, 300)}
_GROUPS = {"save": ["SAVE"], "update": ["UPDATE"], "sequences": ["SEQUENCE"]}
_EVENTS = ("cut", "clear", "sequences", "update", "save")
_STRATEGIES = ("future", "final", "episode")
# Settings under which chances differ, and relabelled rows mix with the others.
_TELLING: dict[str, Any] = {
    "priority.alpha": (0.7, 0.5),
    "priority.beta": (0.5, 0.7),
    "stack.size": (2, 3),
    "hindsight.probability": (0.75, 0.5),
}


def campaigns(scope: Scope) -> list[Campaign]:
    """Every campaign that the profile, and the user's config, allow."""
    themes = [
        (theme, wave, weight) for theme, wave, weight in _explorations() if _fits(scope, theme)
    ]
    total, most = _HISTORIES[scope.effort]
    unit = min(most, total / sum(weight for _, _, weight in themes))
    plan = [
        _campaign(scope, theme, wave, max(2, round(unit * weight)))
        for theme, wave, weight in themes
    ]
    states = 2 if scope.effort == "deep" else 1
    for theme, wave in _measurements(scope):
        if _fits(scope, theme):
            campaign = _campaign(scope, theme, wave, states)
            plan.append(replace(campaign, merit=partial(_variety, scope)))
    if scope.effort == "deep" and not scope.config:
        plan += _long_runs(scope)
    return plan


def _explorations() -> Iterator[tuple[Theme, int, float]]:
    """Themes with their wave and weight."""
    wrapped = partial(Theme, fill="wrapped", settings=_TELLING, rooms=(4, 3, 5, 6))
    yield Theme("plain"), 0, 3
    yield wrapped("plain, wrapped"), 0, 1
    for option in OPTIONS:
        yield Theme(option, [option]), 1, 2
        yield wrapped(f"{option}, wrapped", [option]), 1, 1.5
    for strategy in _STRATEGIES:
        settings = {**_TELLING, "hindsight.strategy": [strategy]}
        yield wrapped(strategy, ["hindsight"], settings=settings, goal_termination=[False]), 1, 1.5
    for options in (["hindsight"], ["hindsight", "n_step"]):
        name = f"goal termination with {options[-1]}"
        yield wrapped(name, options, ["multi_env"], goal_termination=[True]), 2, 0.8
    for pair in combinations(OPTIONS, 2):
        yield Theme(" and ".join(pair), pair), 2, 1.2
    yield Theme("many options", mixed=OPTIONS * 2), 2, 2
    yield Theme("larger buffers", mixed=OPTIONS, rooms=(12, 9, 16, 17, 33), envs=(2, 3)), 2, 1
    prioritized = partial(wrapped, options=["priority"], mixed=["multi_env"], rooms=(3, 2, 4))
    yield prioritized("duplicate updates", updates=["duplicates"]), 2, 1
    yield prioritized("late updates", updates=["late"], watched=True), 2, 1
    yield prioritized("falling updates", updates=["falling"]), 2, 0.7
    yield wrapped("reused arguments", mixed=OPTIONS, scribble="arguments"), 3, 1
    yield wrapped("overwritten results", mixed=OPTIONS, scribble="results"), 3, 1
    yield wrapped("one seed", mixed=OPTIONS, twins=["same_seed"]), 2, 1
    yield wrapped("two seeds", twins=["other_seed"], reads=[0]), 2, 0.1
    for event in _EVENTS:
        yield Theme(event, mixed=OPTIONS, events=[event]), 3, 2.5
        for option in OPTIONS:
            if (event, option) != ("sequences", "hindsight"):
                name = f"{event} with {option}"
                yield wrapped(name, [option], ["multi_env", "n_step"], [event]), 3, 0.8
        long = wrapped(f"{event} in long episodes", [], ["stack"], [event], long_episodes=True)
        yield long, 3, 0.3
    for events in combinations(_EVENTS, 2):
        yield Theme(" and ".join(events), mixed=OPTIONS, events=events), 4, 0.4


def _measurements(scope: Scope) -> Iterator[tuple[Theme, int]]:
    """The few small states on which frequencies are tested, with their wave."""
    settings = {**_TELLING, "layout": ()}
    state = partial(
        Theme,
        measure=DRAWS[scope.effort],
        settings=settings,
        fill="wrapped",
        rooms=(6, 5, 7),
        envs=(2, 3, 2),
        reads=(0,),
        goal_termination=(False,),
    )
    for wave, options in enumerate([[], ["multi_env"], ["priority"], ["priority", "multi_env"]]):
        # One state ends with an update, which a cache may miss, and one with a new step.
        for fill, last_adds in (("filling", [0]), ("wrapped", [1])):
            name = f"frequencies: {' '.join([*options, fill])}"
            yield state(name, options, fill=fill, last_adds=last_adds), min(wave, 2)
    for strategy in _STRATEGIES:
        chosen = {**settings, "hindsight.strategy": [strategy]}
        yield state(f"frequencies: {strategy}", ["hindsight"], settings=chosen), 1
    yield state("frequencies: sequences", events=["sequences"]), 3
    rounds, spread = (5000, 1e8) if scope.effort == "deep" else (100, 1e4)
    churn = Churn(rounds=rounds, spread=spread)
    exact = {**settings, "priority.alpha": [1.0], "priority.epsilon": [1e-9]}
    yield state("frequencies: churn", ["priority"], settings=exact, fill="filling", churn=churn), 3
    weights = scope.profile.when.get("priority", {}).get("weights", scope.profile.weights)
    yield state("frequencies: hindsight multi_env", ["hindsight", "multi_env"]), 2
    if scope.effort == "quick" and weights:
        return
    for options in (["stack"], ["n_step"], ["hindsight", "priority"], ["priority", "n_step"]):
        yield state(f"frequencies: {' '.join(options)}", options), 2
    if not weights:
        yield state("frequencies: duplicates", ["priority"], updates=["duplicates"]), 3
        yield state("frequencies: late", ["priority"], updates=["late"], watched=True), 3
        yield state("frequencies: falling", ["priority"], updates=["falling"], last_adds=[1]), 3
    yield state("frequencies: sequences with priority", ["priority"], events=["sequences"]), 3
    for event in ("clear", "update", "save"):
        yield state(f"frequencies: {event}", events=[event]), 3
        yield state(f"frequencies: {event} with priority", ["priority"], events=[event]), 3


def _long_runs(scope: Scope) -> Iterator[Campaign]:
    """Past 8 and 16 bits: of slots, of episodes, and of steps in one episode."""
    shapes = [(300, 700, 1, 4), (300, 700, 700, 4), (1000, 2500, 7, 4), (75_000, 80_000, 1, 1)]
    for room, steps, length, count in [*shapes, (50, 70_000, 70_000, 1)]:
        strategy = partial(_strategy, "long_histories", scope, room, steps, length, DRAWS["deep"])
        yield Campaign(f"{steps} steps in episodes of {length}", strategy, count, 5, ["STORE"])


def _fits(scope: Scope, theme: Theme) -> bool:
    if scope.config:
        on = options_of(scope.config)
        # Every history has all of the config's options, so only themes about those are needed.
        if not on.issuperset(theme.options) or ("hindsight" in on and "sequences" in theme.events):
            return False
    return theme.features <= scope.profile.features


def _campaign(scope: Scope, theme: Theme, wave: int, count: int) -> Campaign:
    if "sequences" in theme.events:
        theme = replace(theme, mixed=[option for option in theme.mixed if option != "hindsight"])
    own = [_GROUPS.get(event) for event in theme.events]
    groups = [group for each in own for group in each or ()] if all(own) else []
    return Campaign(theme.name, partial(_strategy, "histories", scope, theme), count, wave, groups)


def _strategy(name: str, *arguments: Any) -> "SearchStrategy[History]":
    from replayspec.conformance.buffers import strategies  # Only workers pay for Hypothesis.

    strategy: SearchStrategy[History] = getattr(strategies, name)(*arguments)
    return strategy


def _variety(scope: Scope, history: History) -> tuple[int, ...]:
    """How much a state can show: wrong chances hide where episodes and envs are all alike."""
    ledger = Ledger(Codebook(history.config), scope.profile.under(history.config))
    for call in history.calls:
        if isinstance(call, Add):
            list(ledger.add(call))
        elif isinstance(call, Clear):
            ledger.clear()
        elif isinstance(call, Prioritize) and (kept := ledger.retention.stored()):
            ledger.prioritize([kept[place % len(kept)] for place in call.places], call.values)
    steps = ledger.retention.drawable() if ledger.retention.is_certain() else []
    episodes = Counter(step.episode for step in steps).values()
    envs = Counter(step.episode.env for step in steps).values()
    longest = min(max(episodes, default=0), 3)
    endings = {(step.terminated, step.truncated, step.episode.open) for step in steps}
    return (
        min(len(steps), 3),
        min(len({ledger.mass(step) for step in steps}), 2),
        longest,
        min(len(set(episodes)), 2),
        len(envs),
        min(len(set(envs)), 2),
        any(step.truncated for step in steps) + any(step.episode.open for step in steps),
        len(endings),
        len(steps),
    )
