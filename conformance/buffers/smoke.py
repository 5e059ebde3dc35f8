"""The smoke test: is the adapter itself usable? It judges no behaviour."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from replayspec.conformance.buffers.evidence import Docket
from replayspec.conformance.buffers.generate.layouts import (
    ACTIONS,
    GOALS,
    OBSERVATIONS,
    goal_observation,
)
from replayspec.conformance.buffers.history import Add, History, Sample
from replayspec.conformance.buffers.model.ledger import LARGE
from replayspec.conformance.buffers.model.values import Codebook, distinct_values, widest
from replayspec.conformance.buffers.play.driver import Stopped
from replayspec.conformance.buffers.play.player import Player
from replayspec.conformance.kit.arrays import Malformed
from replayspec.conformance.kit.guard import CallFailed, Guard
from replayspec.conformance.kit.subject import Scope
from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import AdapterError, ConfigError, Unsupported
from replayspec.spec.profile import OPTIONS, Profile, options_of
from replayspec.spec.protocol import Factory

_METHODS = {
    "priority": ["update_priorities"],
    "episodes": ["episode", "episodes"],
    "sequences": ["sample_sequences"],
    "update": ["update"],
    "cut": ["end_episodes"],
    "clear": ["clear"],
    "len": ["__len__"],
    "save": ["save"],
}
_SIGNATURES = (
    "An adapter is built as factory(config, compute_reward=None), and needs "
    "add(obs, action, reward, next_obs, terminated, truncated) and sample(n). "
    "`replayspec init` writes one that works."
)


def smoke(factory: Factory, scope: Scope, guard: Guard) -> None:
    """Add a few steps and sample, with each option on its own."""
    if scope.config:
        _check_config(scope.config, scope)
    load = inspect.getattr_static(factory, "load", None)
    needs_instance = inspect.isclass(factory) and inspect.isfunction(load)
    if "save" in scope.profile.features and (needs_instance or not hasattr(factory, "load")):
        raise AdapterError(
            "The profile declares save, so the factory needs load(path, compute_reward=None), "
            "as a class method or a static one."
        )
    working, refusals = False, []
    for config in _configs(scope):
        going, ending = "." * config.num_envs, "T" * config.num_envs
        calls = (Add(steps=4, ends=ending), Add(steps=4, ends=ending), Add(ends=going), Sample(n=4))
        history = History(config=config, calls=calls)
        try:
            player = Player.begin(factory, scope.profile, history, Docket(guard), Path())
            _check_methods(player.backend, scope, config)
            for call in calls:
                player.play(call)
            working = True
        except Unsupported as refusal:
            refusals.append(str(refusal))
        except Stopped as stop:
            # Once one config works, only a missing field is the adapter's fault for certain.
            malformed = stop.cause if isinstance(stop.cause, Malformed) else None
            if not working or (malformed and malformed.missing):
                where = "".join(f" with {option}" for option in options_of(config))
                advice = "" if malformed else f"\n{_SIGNATURES}"
                raise AdapterError(f"The smoke test{where} failed: {stop}{advice}") from None
            if isinstance(stop.cause, CallFailed) and stop.cause.mishap == "hang":
                break
    if not working:
        raise AdapterError(f"The factory refuses even the simplest configs: {refusals[0]}")


def _configs(scope: Scope) -> Iterator[BufferConfig]:
    if config := scope.config:
        envs = min(config.num_envs, 2)
        seed = config.seed if "seed" in scope.profile.features else None
        yield config.replace(num_envs=envs, capacity=16 * envs, seed=seed)
        return
    pins = {name: values[0] for name, values in scope.profile.pinned.items()}

    def section(option: str, **defaults: Any) -> dict[str, Any]:
        pinned = {name.partition(".")[2]: v for name, v in pins.items() if name.startswith(option)}
        return {option: defaults | pinned}

    changes = {
        "multi_env": {"num_envs": 2, "capacity": 32},
        "stack": section("stack", size=2),
        "n_step": {"n_step": pins.get("n_step", 2)},
        "priority": section("priority"),
        "hindsight": {"obs": goal_observation(OBSERVATIONS[0], GOALS[0]), **section("hindsight")},
    }
    plain = BufferConfig(
        capacity=16, obs=OBSERVATIONS[0], action=ACTIONS[0], gamma=pins.get("gamma", 0.5)
    )
    yield plain
    yield from (plain.replace(**changes[o]) for o in OPTIONS if o in scope.profile.features)


def _check_methods(backend: Any, scope: Scope, config: BufferConfig) -> None:
    own = getattr(backend, "__dict__", {}).get("profile")
    if isinstance(own, Profile) and own != scope.profile:
        raise AdapterError("profile is set on the instance. Set it on the class, or the factory.")
    for method in ("add", "sample"):
        if not hasattr(backend, method):
            raise AdapterError(f"{type(backend).__name__} has no {method}. {_SIGNATURES}")
    for feature in sorted(scope.profile.features - (set() if config.priority else {"priority"})):
        for method in _METHODS.get(feature, ()):
            if not hasattr(backend, method):
                raise AdapterError(
                    f"The profile declares {feature}, so the adapter needs {method}."
                )


def _check_config(config: BufferConfig, scope: Scope) -> None:
    nested = isinstance(config.action, dict) or (
        isinstance(config.obs, dict) and not config.hindsight
    )
    needed = {*options_of(config), *["dict_obs"] * nested, *["extras"] * bool(config.extras)}
    if missing := sorted(needed - scope.profile.features):
        raise ConfigError(
            f"The config needs {', '.join(missing)}, which the target does not declare."
        )
    codebook = Codebook(config)
    witnesses = [
        (widest(codebook.frame_parts), LARGE),
        *((g, 2 * LARGE) for g in codebook.goals or ()),
    ]
    for part, count in witnesses:
        if distinct_values(part.field) < count:
            raise ConfigError(
                f"{'.'.join(('obs', *part.path))} holds too few values for the suite to tell its "
                "steps apart. Check the same config with a wider dtype or shape there."
            )
