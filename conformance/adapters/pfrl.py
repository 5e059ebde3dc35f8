"""pfrl's replay buffers, called as its DQN agent calls them."""

from collections.abc import Sequence

import numpy as np
from pfrl.replay_buffer import batch_experiences
from pfrl.replay_buffers import PrioritizedReplayBuffer, ReplayBuffer

from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import Unsupported
from replayspec.spec.profile import Profile
from replayspec.spec.tree import Array


class Pfrl:
    """`ReplayBuffer` and `PrioritizedReplayBuffer`, with `num_steps`."""

    profile = Profile(features={"partial_add", "n_step", "priority", "cut", "len"})

    def __init__(self, config: BufferConfig) -> None:
        self.config = config
        if not (priority := config.priority):
            self.buffer = ReplayBuffer(config.capacity, config.n_step)
            return
        if priority.epsilon == 0 or priority.beta > 1:
            raise Unsupported("it takes no priority of 0, and no beta above 1")
        self.buffer = PrioritizedReplayBuffer(
            config.capacity,
            alpha=priority.alpha,
            beta0=priority.beta,
            betasteps=None,
            eps=priority.epsilon,
            normalize_by_max="batch" if priority.normalize == "batch" else "memory",
            error_max=None,
            num_steps=config.n_step,
        )
        # Its agents update every batch, and by default it refuses to draw until they have.
        self.buffer.memory.wait_priority_after_sampling = False

    def add(
        self,
        obs: Array,
        action: Array,
        reward: Array,
        next_obs: Array,
        terminated: Array,
        truncated: Array,
        envs: Sequence[int] | None = None,
    ) -> None:
        """As `batch_observe`, where a time limit is a `reset`."""
        for row, env in enumerate(self._named(envs)):
            self.buffer.append(
                state=obs[row],
                action=action[row],
                reward=reward[row],
                next_state=next_obs[row],
                is_state_terminal=terminated[row],
                env_id=env,
            )
            if terminated[row] or truncated[row]:
                self.buffer.stop_current_episode(env)

    def sample(self, n: int) -> dict[str, Array]:
        """`batch_experiences` sums the rewards. Its agents mask the discount by the flag."""
        windows = self.buffer.sample(n)
        tensors = batch_experiences(windows, "cpu", lambda state: state, self.config.gamma)
        batch = {name: tensor.numpy() for name, tensor in tensors.items()}
        rows = {
            "obs": batch["state"],
            "action": batch["action"],
            "reward": batch["reward"],
            "next_obs": batch["next_state"],
            "terminated": batch["is_state_terminal"],
            "discount": batch["discount"] * (1 - batch["is_state_terminal"]),
        }
        if self.config.priority:
            rows["weight"] = np.array([window[0]["weight"] for window in windows])
        return rows

    def update_priorities(self, step_ids: Array, values: Array) -> None:
        """It has no handles: errors apply to the last batch. Its agents pass absolute ones."""
        self.buffer.update_errors(np.abs(values))

    def end_episodes(self, envs: Sequence[int] | None = None) -> None:
        """`stop_current_episode`."""
        for env in self._named(envs):
            self.buffer.stop_current_episode(env)

    def _named(self, envs: Sequence[int] | None) -> Sequence[int]:
        return range(self.config.num_envs) if envs is None else envs

    def __len__(self) -> int:
        return len(self.buffer)
