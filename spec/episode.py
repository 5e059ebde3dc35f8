"""`Episode`: consecutive steps of one episode, with every observation they touch."""

from dataclasses import dataclass, field

from replayspec.spec.tree import Array, Tree


@dataclass(frozen=True, kw_only=True, eq=False)
class Episode:
    """The T steps from `t_start` on. Arrays lead with the time axis, and hold single frames."""

    observations: Tree
    """T + 1 frames: the one before each step, and the one after the last."""
    actions: Tree
    """T actions."""
    rewards: Array
    """T rewards."""
    extras: dict[str, Tree] = field(default_factory=dict)
    """T of each further value."""
    terminated: bool = False
    """Whether the last step reached a terminal state."""
    truncated: bool = False
    """Whether the last step was cut off. With neither flag, the episode is open or was closed."""
    id: int = 0
    """The `episode_id` of its rows, or 0 if no buffer holds it."""
    env: int = 0
    """The env that played it."""
    t_start: int = 0
    """The first step's `t`. It is above 0 once the episode's start has been evicted."""
    earlier_frames: Tree | None = None
    """The frames just before `t_start` that its stacks need, oldest first, or `None`."""

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def done(self) -> bool:
        """Whether the last step carries a flag."""
        return bool(self.terminated or self.truncated)
