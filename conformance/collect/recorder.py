"""The buffer and the policy that a collector is given. They only write down what they get."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from replayspec.conformance.collect.world import Place, World
from replayspec.spec.profile import Profile
from replayspec.spec.tree import Tree, leaves, map_tree, take

_FULL = Profile(features={"partial_add", "dict_obs", "extras", "stack", "cut", "clear"})
_LOCKSTEP = Profile(features={"multi_env"})
_FEATURELESS = Profile()


@dataclass
class Row:
    """One env's part of an `add`."""

    env: int
    fields: dict[str, Tree]
    continues: bool
    """Whether the env's previous row left an episode open, which nothing has closed since."""

    @property
    def place(self) -> Place | None:
        """The place that its `obs` names."""
        return place_in(self.fields["obs"])


def place_in(obs: Tree) -> Place | None:
    """The place that a frame, or the newest frame of a stack, names."""
    where = np.ravel(obs.get("where", ()) if isinstance(obs, dict) else obs)[-3:]
    is_place = len(where) == 3 and where.dtype.kind in "iuf" and np.isfinite(where).all()
    return Place(*map(int, where)) if is_place else None


def _copied(value: Any) -> Tree:
    if isinstance(value, Mapping):
        return {key: _copied(part) for key, part in value.items()}
    return np.array(value)


class Recorder:
    """A backend that keeps every call since `forget`."""

    def __init__(self, world: World) -> None:
        session, self.config = world.session, world.config()
        self.profile = _FULL
        if session.limits_buffer:
            self.profile = _FEATURELESS if session.featureless else _LOCKSTEP
        self._open = [False] * self.config.num_envs
        self.forget()

    def forget(self) -> None:
        """Start the record of the next call."""
        self.rows: list[Row] = []
        self.clears = 0
        self.used: set[str] = set()
        """The features that the calls needed."""

    def add(
        self,
        obs: Tree,
        action: Tree,
        reward: Any,
        next_obs: Tree,
        terminated: Any,
        truncated: Any,
        *,
        envs: Any = None,
        extras: Any = None,
    ) -> None:
        """Note one row for each env, or for those in `envs`."""
        uses = {"multi_env": len(self._open) > 1, "partial_add": envs is not None, "extras": extras}
        self.used.update(feature for feature, is_used in uses.items() if is_used)
        listed = list(range(len(self._open))) if envs is None else np.ravel(envs).tolist()
        step = {"obs": obs, "action": action, "reward": reward, "next_obs": next_obs}
        flags = {"terminated": terminated, "truncated": truncated}
        columns = _copied({**step, **flags, "extras": extras or {}})
        for path, leaf in leaves(columns):
            if leaf.shape[:1] != (len(listed),):
                name = ".".join(path)
                raise ValueError(f"add got {name} shaped {leaf.shape} for {len(listed)} envs")
        for index, env in enumerate(listed):
            fields = take(columns, index)
            self.rows.append(Row(env, fields, self._open[env]))
            self._open[env] = not (fields["terminated"] or fields["truncated"])

    def end_episodes(self, envs: Any = None) -> None:
        """Note that open episodes are closed."""
        self.used.add("cut")
        for env in range(len(self._open)) if envs is None else np.ravel(envs):
            self._open[env] = False

    def clear(self) -> None:
        """Note that the steps are forgotten. Open episodes go on."""
        self.used.add("clear")
        self.clears += 1


@dataclass
class Policy:
    """Acts on the place that each observation names, and keeps what it was given there."""

    gives_extras: bool
    seen: dict[Place, Tree] = field(default_factory=dict)

    def __call__(self, obs: Tree) -> Any:
        """The actions, and the extras if it gives any."""
        obs = _copied(obs)
        if any(leaf.ndim < 2 for _, leaf in leaves(obs)):
            shapes = map_tree(np.shape, obs)
            raise ValueError(f"the policy got obs shaped {shapes}, without the env axis")
        rows = [take(obs, index) for index in range(len(next(leaves(obs))[1]))]
        places = [place_in(row) or Place(0, 0, 0) for row in rows]
        self.seen.update(zip(places, rows, strict=True))
        actions = np.array([place.action for place in places])
        extras = {"value": np.array([place.t + 0.5 for place in places], np.float32)}
        return (actions, extras) if self.gives_extras else actions
