"""What the reference and the tuned buffer share: everything that storage does not decide."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from replayspec.refimpl.goals import GoalFunctions
from replayspec.spec.config import BufferConfig
from replayspec.spec.episode import Episode
from replayspec.spec.errors import ConfigError, EmptyBufferError, GapError, InputError
from replayspec.spec.profile import BUFFER_FEATURES, Profile
from replayspec.spec.protocol import GoalFunction
from replayspec.spec.validation import checked_count, checked_envs, checked_episode


class BaseBuffer(ABC):
    """A replay buffer. A call that raises leaves it as it was."""

    profile: ClassVar[Profile] = Profile(features=BUFFER_FEATURES.keys())

    def __init__(
        self,
        config: BufferConfig,
        compute_reward: GoalFunction | None = None,
        compute_terminated: GoalFunction | None = None,
    ) -> None:
        if not isinstance(config, BufferConfig):
            raise ConfigError(f"config must be a BufferConfig, not {type(config).__name__}.")
        self.config = config
        self._goal_functions = GoalFunctions.of(config, compute_reward, compute_terminated)
        self._lock = threading.RLock()

    @abstractmethod
    def __len__(self) -> int:
        """How many steps are kept."""

    @abstractmethod
    def episodes(self) -> list[Episode]:
        """Every episode that has a kept step: env by env, oldest first."""

    @abstractmethod
    def _close(self, envs: Sequence[int]) -> None:
        """Close the open episodes of these envs."""

    @abstractmethod
    def _append(self, episode: Episode, env: int) -> None:
        """Store a checked episode, closed and with new ids, in an env that has none open."""

    def extend(self, episode: Episode, env: int = 0) -> None:
        """Append a whole episode to one env, closed and with new ids. An open one closes first."""
        [env] = checked_envs(self.config, checked_count("env", env, minimum=0)).tolist()
        episode = checked_episode(self.config, episode)
        with self._lock:
            self._close([env])
            self._append(episode, env)

    def update(self, other: "BaseBuffer") -> None:
        """Append the steps of `other`, oldest first. Its env `i` goes to `i % num_envs`."""
        if not isinstance(other, BaseBuffer):
            raise InputError(
                f"update takes another buffer, not {type(other).__name__}. "
                "To set priorities, call update_priorities."
            )
        if other is self:
            raise InputError("A buffer cannot be updated from itself. Pass a copy.")
        for part in ("obs", "action", "extras"):
            ours, theirs = getattr(self.config, part), getattr(other.config, part)
            if ours != theirs:
                raise InputError(f"update needs one layout, but {part} is {ours!r} and {theirs!r}.")
        episodes = [checked_episode(self.config, episode) for episode in other.episodes()]
        with self._lock:
            self._close(range(self.config.num_envs))
            for episode in episodes:
                self._append(episode, episode.env % self.config.num_envs)

    def _checked_draws(self, n: Any) -> int:
        count = checked_count("n", n)
        if len(self) == 0:
            raise EmptyBufferError("The buffer is empty. Add a step before you sample.")
        return count

    def _checked_sequence(self, length: Any, burn_in: Any) -> tuple[int, int]:
        if self.config.hindsight:
            raise ConfigError("sample_sequences does not combine with hindsight. Turn that off.")
        return checked_count("length", length), checked_count("burn_in", burn_in, minimum=0)


def gap_error(env: int) -> GapError:
    """The refusal of an observation that does not continue its episode."""
    return GapError(
        f"obs of env {env} differs from its previous next_obs, but that step did not end the "
        "episode. After a reset, call end_episodes() first. To store unrelated transitions, set "
        'the config\'s on_gap="close".'
    )
