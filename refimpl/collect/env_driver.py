"""One way to step any Gymnasium env, whatever it does when an episode ends."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from replayspec.runtime.validation import checked_tree
from replayspec.spec import spaces
from replayspec.spec.errors import ConfigError, InputError, suggestion
from replayspec.spec.fields import Layout
from replayspec.spec.tree import Array, Tree, map_tree, take

REQUIRED = object()
"""In place of an info key's default: every step must have the key."""


class Outcome(NamedTuple):
    """What one step of every env led to. All arrays lead with the env axis."""

    real: Array | None
    """The envs that took a real step, or `None` for all. The others only reset."""
    ended: list[int]
    """The envs whose episode ended."""
    begun: list[int]
    """The envs whose `obs` is the first of a new episode."""
    reward: Array
    terminated: Array
    truncated: Array
    next_obs: Tree
    """What followed the action: the true final observation where an episode ended."""
    obs: Tree
    """What to act on next."""
    infos: dict[str, list[Any]]
    """For each chosen info key, its value in each env that took a real step."""


class EnvDriver:
    """A single or vector env as a vector env that starts each next episode itself."""

    def __init__(self, env: Any, obs_layout: Layout, info_keys: Mapping[str, Any]) -> None:
        facts = spaces.describe(env)
        self.env = env
        self.num_envs = facts.num_envs
        self._autoreset = facts.autoreset
        self._obs_layout = obs_layout
        self._action_space = facts.action_space
        self._action_layout = spaces.layout_of(facts.action_space, "action")
        self._random_actions = env.action_space
        self._info_keys = info_keys
        self._resetting: list[int] = []  # The envs whose next step only resets them.
        if spaces.is_ale_vector(env) and env.unwrapped.batch_size != self.num_envs:
            raise ConfigError("env steps only batch_size of its envs a call. Leave batch_size out.")
        if spaces.is_ale_vector(env) and info_keys and self._autoreset == "same_step":
            raise ConfigError(
                "info_keys: in SameStep mode, the ALE vector env loses the info of each episode's "
                "last step. Use its default NextStep mode."
            )

    def keep_in_lockstep(self) -> None:
        """Make every step real in every env, for a backend that cannot leave an env out."""
        from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

        if self._autoreset != "next_step" or self.num_envs == 1:
            return
        # Other vector envs and some wrappers ignore a reset mask, and would reset every env.
        if not isinstance(self.env, SyncVectorEnv | AsyncVectorEnv):
            raise ConfigError(
                "This env spends a step on each reset, which the buffer cannot leave out, as its "
                "profile lacks 'partial_add'. Make the env with autoreset_mode='SameStep'."
            )
        self._autoreset = "disabled"

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Tree:
        """Reset every env. A seed also seeds the random actions."""
        obs, _ = self.env.reset(seed=seed, options=options)
        self._resetting = []
        if seed is not None:
            # The same number would give the actions the very stream that the env draws from.
            self._random_actions = deepcopy(self.env.action_space)
            self._random_actions.seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        return self._own(obs, self.num_envs)

    def random_actions(self) -> Any:
        """A draw from the action space."""
        return self._random_actions.sample()

    def checked_actions(self, actions: Any) -> Tree:
        """One action for each env, in the action space's dtype."""
        return checked_tree("action", actions, self._action_layout, self.num_envs, bare=True)

    def is_action(self, value: tuple[Any, Mapping[str, Any]]) -> bool:
        """Whether a pair that ends in a dict is one value of a Tuple space, and holds no extras."""
        layout = self._action_layout
        second = layout.get("1") if isinstance(layout, dict) and len(layout) == 2 else None
        return isinstance(second, dict) and second.keys() == value[1].keys()

    def step(self, actions: Tree) -> Outcome:
        """Step every env with checked actions."""
        actions = map_tree(np.ndarray.copy, actions)  # An env may clip its argument in place.
        if self._autoreset is None:
            return self._step_single(actions)
        obs, reward, terminated, truncated, info = self.env.step(
            spaces.to_space(self._action_space, actions)
        )
        next_obs = obs = self._own(obs, self.num_envs)
        reward, terminated, truncated = np.array(reward), np.array(terminated), np.array(truncated)
        done = np.logical_or(terminated, truncated)
        real, begun = None, self._resetting
        if begun:
            is_real = np.ones(self.num_envs, bool)
            is_real[begun] = done[begun] = False
            real = is_real.nonzero()[0]
        ended = done.nonzero()[0].tolist()
        infos = self._vector_infos(info, real, done) if self._info_keys else {}
        if ended and ("final_obs" in info) != (self._autoreset == "same_step"):
            raise InputError(
                f"env declares the autoreset mode {self._autoreset}, but final_obs belongs in info "
                "in same_step mode, and only then. Correct its metadata['autoreset_mode']."
            )
        if self._autoreset == "next_step":
            self._resetting = ended
        elif ended and self._autoreset == "same_step":
            begun, next_obs = ended, map_tree(np.ndarray.copy, obs)
            for env in ended:
                _put(next_obs, [env], self._own(info["final_obs"][env], 1))
        elif ended:
            begun, obs = ended, map_tree(np.ndarray.copy, next_obs)
            first, _ = self.env.reset(options={"reset_mask": done})
            _put(obs, ended, take(self._own(first, self.num_envs), ended))
        return Outcome(real, ended, begun, reward, terminated, truncated, next_obs, obs, infos)

    def _step_single(self, actions: Tree) -> Outcome:
        action = spaces.to_space(self._action_space, take(actions, 0))
        obs, reward, terminated, truncated, info = self.env.step(action)
        next_obs = obs = self._own(obs, 1)
        infos = {key: [deepcopy(self._info(info, key, key in info))] for key in self._info_keys}
        ended = [0] if terminated or truncated else []
        if ended:
            obs = self._own(self.env.reset()[0], 1)
        flags = np.array([bool(terminated)]), np.array([bool(truncated)])
        return Outcome(
            None, ended, ended, np.array(reward).reshape(1), *flags, next_obs, obs, infos
        )

    def _own(self, obs: Any, rows: int) -> Tree:
        """A checked copy, since an env may write its next observation into the same array."""
        checked = checked_tree("The env's obs", obs, self._obs_layout, rows, bare=True)
        return map_tree(np.ndarray.copy, checked)

    def _vector_infos(
        self, info: dict[str, Any], real: Array | None, done: Array
    ) -> dict[str, list[Any]]:
        values: dict[str, list[Any]] = {key: [] for key in self._info_keys}
        for env in range(self.num_envs) if real is None else real.tolist():
            # In same_step mode, the top level of an ended env holds the info of its reset.
            is_final = done[env] and self._autoreset == "same_step"
            source = info.get("final_info", {}) if is_final else info
            for key, column in values.items():
                present = key in source and (f"_{key}" not in source or source[f"_{key}"][env])
                value = self._info(source, key, present)
                column.append(_entry(value, env) if present else value)
        return values

    def _info(self, info: dict[str, Any], key: str, present: bool) -> Any:
        if present:
            return info[key]
        if self._info_keys[key] is REQUIRED:
            others = [name for name in info if name != key and not name.startswith("_")]
            hint = f" {suggestion(key, others)}" if others else ""
            raise InputError(
                f"info_keys: a step's info has no {key!r}.{hint} For a key that only some steps "
                f"have, give a default: info_keys={{{key!r}: 0}}."
            )
        return self._info_keys[key]


def _put(tree: Tree, envs: list[int], rows: Tree) -> None:
    map_tree(lambda leaf, new: leaf.__setitem__(envs, new), tree, rows)


def _entry(column: Any, env: int) -> Any:
    """One env's part of a vector info, without the masks that Gymnasium adds to nested dicts."""
    if not isinstance(column, dict):
        return deepcopy(column[env])
    return {
        key: _entry(part, env)
        for key, part in column.items()
        if not (key.startswith("_") and key[1:] in column)
    }
