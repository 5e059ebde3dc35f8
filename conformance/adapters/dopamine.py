"""Dopamine's JAX replay buffer, called as its DQN and Rainbow agents call it."""

import pickle
from pathlib import Path
from typing import Self

import numpy as np
from dopamine.jax.replay_memory import accumulator, elements, replay_buffer, samplers

from replayspec.spec.config import BufferConfig
from replayspec.spec.profile import Profile
from replayspec.spec.protocol import GoalFunction
from replayspec.spec.tree import Array

_EPSILON = 1e-10


class Dopamine:
    """`ReplayBuffer` with a `TransitionAccumulator`, and the uniform or prioritized sampler."""

    profile = Profile(
        features={"stack", "n_step", "priority", "clear", "save", "seed"},
        pinned={
            "stack.pad": "zeros",
            # Rainbow takes square roots itself, of its losses and of the probabilities.
            "priority.alpha": 0.5,
            "priority.beta": 0.5,
            "priority.epsilon": _EPSILON,
            "priority.normalize": "batch",
        },
    )

    def __init__(self, config: BufferConfig) -> None:
        self.config = config
        self.sampler = (
            samplers.PrioritizedSamplingDistribution(config.seed, max_capacity=config.capacity)
            if config.priority
            else samplers.UniformSamplingDistribution(config.seed)
        )
        stack_size = config.stack.size if config.stack else 1
        self.buffer = replay_buffer.ReplayBuffer(
            accumulator.TransitionAccumulator(stack_size, config.n_step, config.gamma),
            self.sampler,
            batch_size=32,
            max_capacity=config.capacity,
        )

    def add(
        self,
        obs: Array,
        action: Array,
        reward: Array,
        next_obs: Array,
        terminated: Array,
        truncated: Array,
    ) -> None:
        """As `_store_transition`. Its agents never pass an episode's final observation."""
        step = elements.TransitionElement(
            obs[0], action[0], reward[0], terminated[0], terminated[0] or truncated[0]
        )
        if self.config.priority:
            self.buffer.add(step, priority=self.sampler._sum_tree.max_recorded_priority)
        else:
            self.buffer.add(step)

    def sample(self, n: int) -> dict[str, Array]:
        """`discount` follows its agents' target, and `weight` Rainbow's loss."""
        batch, drawn = self.buffer.sample(n, with_sample_metadata=True)
        rows = {
            "obs": self._observations(batch.state),
            "action": batch.action,
            "reward": batch.reward,
            "next_obs": self._observations(batch.next_state),
            "terminated": batch.is_terminal,
            "discount": self.config.gamma**self.config.n_step * (1.0 - batch.is_terminal),
        }
        if not self.config.priority:
            return rows
        weights = 1 / np.sqrt(drawn.probabilities + _EPSILON)
        return rows | {
            "step_id": drawn.keys,
            "chance": drawn.probabilities,
            "weight": weights / weights.max(),
        }

    def _observations(self, stacks: Array) -> Array:
        """Its stack axis is the last, and is there for single frames too."""
        return np.moveaxis(stacks, -1, 1) if self.config.stack else stacks[..., 0]

    def update_priorities(self, step_ids: Array, values: Array) -> None:
        """As Rainbow does with its losses, which are never negative."""
        self.buffer.update(step_ids, priorities=np.sqrt(np.abs(values) + _EPSILON))

    def clear(self) -> None:
        """`clear`."""
        self.buffer.clear()

    def save(self, path: Path) -> None:
        """The state that its checkpoints hold, beside the config, which gin would supply."""
        path.write_bytes(pickle.dumps((self.config, self.buffer.to_state_dict())))

    @classmethod
    def load(cls, path: Path, compute_reward: GoalFunction | None = None) -> Self:
        """A new buffer takes on that state, as in its own `load`."""
        config, state = pickle.loads(path.read_bytes())
        loaded = cls(config)
        loaded.buffer.from_state_dict(state)
        return loaded
