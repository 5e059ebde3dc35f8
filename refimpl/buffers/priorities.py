"""Prioritized replay: each kept step's priority, chance and weight."""

from collections.abc import Sequence

import numpy as np

from replayspec.refimpl.buffers.lottery import Lottery
from replayspec.runtime.refusals import no_chance_error
from replayspec.spec.config import PriorityConfig
from replayspec.spec.tree import Array


class Priorities:
    """The priorities of the kept steps, by step id."""

    def __init__(self, config: PriorityConfig, size: int) -> None:
        self.config = config
        self.masses: dict[int, float] = {}
        """Each kept step's `priority ** alpha`, to which its chance is proportional."""
        self.largest = 1.0
        """The largest priority that any step has held, which a new step gets."""
        self._size = size
        self._lottery = Lottery(size)
        self._holders: dict[int, int] = {}

    def set(self, step_id: int, priority: float) -> None:
        """Give a kept step its priority."""
        self.largest = max(self.largest, priority)
        self.set_mass(step_id, priority**self.config.alpha)

    def set_mass(self, step_id: int, mass: float) -> None:
        """Give a kept step its `priority ** alpha`."""
        self.masses[step_id] = mass
        self._holders[self._ticket(step_id)] = step_id
        self._lottery.set(self._ticket(step_id), mass)

    def remove(self, step_id: int) -> None:
        """Forget an evicted step."""
        del self.masses[step_id]
        self._lottery.set(self._ticket(step_id), 0.0)

    def update(self, step_ids: Sequence[int], values: Sequence[float]) -> None:
        """Of duplicates only the last counts, and evicted steps are ignored."""
        for step_id, value in dict(zip(step_ids, values, strict=True)).items():
            if step_id in self.masses:
                self.set(step_id, abs(value) + self.config.epsilon)

    def draw(self, n: int, generator: np.random.Generator) -> list[int]:
        """`n` independent step ids, each with a chance proportional to `priority ** alpha`."""
        if self._lottery.total == 0:
            raise no_chance_error()
        return [self._holders[self._lottery.draw(each)] for each in generator.random(n).tolist()]

    def weights(self, step_ids: Sequence[int], beta: float) -> Array:
        """`chance ** -beta` over its largest value. A step that cannot be drawn weighs 0."""
        masses = [self.masses[step_id] for step_id in step_ids]
        smallest = self._lottery.smallest
        if self.config.normalize == "batch":
            smallest = min(filter(None, masses), default=0.0)
        return np.array([(smallest / mass) ** beta if mass else 0.0 for mass in masses])

    def _ticket(self, step_id: int) -> int:
        # Each env's kept ids are consecutive multiples of num_envs apart, so no two collide.
        return (step_id - 1) % self._size
