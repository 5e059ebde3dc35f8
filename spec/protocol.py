"""What the suite calls on a backend. Only `add` and `sample` are always needed."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from replayspec.spec.batch import Batch
from replayspec.spec.episode import Episode
from replayspec.spec.tree import Array, Tree

Rows: TypeAlias = Batch | Mapping[str, Tree]
GoalFunction: TypeAlias = Callable[[Array, Array], Any]
"""`function(achieved, goal)`: two arrays that lead with a batch axis give one value a row."""


class Backend(Protocol):
    """A buffer under test."""

    def add(
        self,
        obs: Tree,
        action: Tree,
        reward: Array,
        next_obs: Tree,
        terminated: Array,
        truncated: Array,
    ) -> object:
        """Store one step for each env. Arrays always lead with the env axis.

        With `partial_add` it also takes `envs=`, and with `extras` it takes `extras=`.
        """

    def sample(self, n: int) -> Rows:
        """Draw `n` rows: at least `obs`, `action`, `reward`, `next_obs` and `terminated`.

        With `beta` it also takes `beta=`.
        """


class FullBackend(Backend, Protocol):
    """The further methods, each called only if the profile declares the feature named here."""

    def update_priorities(self, step_ids: Array, values: Array) -> object:
        """`priority`: set the priorities of the steps that rows named in `step_id`."""

    def episode(self, id: int) -> Episode | Mapping[str, Any]:
        """`episodes`: the kept steps of one episode."""

    def episodes(self) -> Sequence[Episode | Mapping[str, Any]]:
        """`episodes`: every episode that has a kept step, in any order."""

    def sample_sequences(self, n: int, length: int, burn_in: int = 0) -> Rows:
        """`sequences`: rows shaped `(n, burn_in + length, ...)`, with `mask`."""

    def update(self, other: Any) -> object:
        """`update`: append the steps of another buffer from the same factory and config."""

    def end_episodes(self, envs: Array | None = None) -> object:
        """`cut`: close open episodes without a flag."""

    def clear(self) -> object:
        """`clear`: forget every step."""

    def __len__(self) -> int:
        """`len`: how many steps are kept."""

    def save(self, path: Path) -> object:
        """`save`: write a file or folder that `factory.load(path, compute_reward=None)` reads."""


Factory: TypeAlias = Any
"""`factory(config, compute_reward=None)`, usually a class, with an optional `profile`."""
