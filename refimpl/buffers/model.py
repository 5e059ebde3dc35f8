"""What a buffer holds, and how a step changes it. Records never change: a write makes new ones."""

from typing import NamedTuple

from replayspec.runtime.validation import Steps
from replayspec.spec.config import BufferConfig
from replayspec.spec.tree import Tree, same_bytes


class Step(NamedTuple):
    """One step. Its frames are shared with its neighbours, so each is stored once."""

    id: int
    episode_id: int
    env: int
    t: int
    frames: tuple[Tree, ...]
    """The real frames of its stack, oldest first. The last is its `obs`."""
    action: Tree
    reward: float
    next_obs: Tree
    terminated: bool
    truncated: bool
    extras: dict[str, Tree]


class Lane(NamedTuple):
    """One env's part of the buffer. Its ids start at `1 + env`, and rise by `num_envs`."""

    env: int
    kept: range
    """The ids of the kept steps, oldest first. It stops at the next step's id."""
    episodes_begun: int = 0
    t: int = 0
    """The `t` of the next step."""
    frames: tuple[Tree, ...] = ()
    """The `frames` of the next step, or none if no episode is open."""
    final_obs: Tree | None = None
    """While a reset-only row is expected: the final observation, which is that row's `obs`."""


def id_of(config: BufferConfig, env: int, number: int) -> int:
    """The id of an env's step or episode with that number, from 0. No two envs share one."""
    return 1 + number * config.num_envs + env


def begun(lane: Lane, frames: tuple[Tree, ...], t: int = 0) -> Lane:
    """The lane with a new episode, whose first step starts from the last of `frames`."""
    return lane._replace(episodes_begun=lane.episodes_begun + 1, t=t, frames=frames)


def closed(lane: Lane) -> Lane:
    """The lane without an open episode."""
    return lane._replace(t=0, frames=())


def cleared(lane: Lane) -> Lane:
    """The lane without steps. An open episode goes on."""
    return lane._replace(kept=lane.kept[len(lane.kept) :])


def appended(config: BufferConfig, lane: Lane, row: Steps) -> tuple[Lane, Step]:
    """The open episode's next step, and the lane after it. A full lane evicts its oldest step."""
    step = Step(
        id=lane.kept.stop,
        episode_id=id_of(config, lane.env, lane.episodes_begun - 1),
        env=lane.env,
        t=lane.t,
        frames=lane.frames,
        action=row.action,
        reward=float(row.reward),
        next_obs=row.next_obs,
        terminated=bool(row.terminated),
        truncated=bool(row.truncated),
        extras=row.extras,
    )
    kept = range(lane.kept.start, step.id + config.num_envs, config.num_envs)
    lane = lane._replace(
        kept=kept[-config.env_capacity :], t=step.t + 1, frames=next_frames(config, step)
    )
    return closed(lane) if step.terminated or step.truncated else lane, step


def next_frames(config: BufferConfig, step: Step) -> tuple[Tree, ...]:
    """The real frames of the stack that ends with the step's `next_obs`."""
    return (*step.frames, step.next_obs)[-1 - config.lookback :]


def is_reset_only(lane: Lane, row: Steps) -> bool:
    """Whether a vector env only reset in this row, so that it never happened."""
    return lane.final_obs is not None and same_bytes(row.obs, lane.final_obs) and not row.terminated


def is_gap(lane: Lane, row: Steps) -> bool:
    """Whether the row fails to continue the open episode."""
    return bool(lane.frames) and not same_bytes(row.obs, lane.frames[-1])


def added(config: BufferConfig, lane: Lane, row: Steps) -> tuple[Lane, Step]:
    """What `add` makes of a real row. It begins an episode unless it continues one."""
    if not lane.frames or is_gap(lane, row):
        lane = begun(lane, (row.obs,))
    lane, step = appended(config, lane, row)
    expects_reset = (step.terminated or step.truncated) and config.autoreset == "next_step"
    return lane._replace(final_obs=step.next_obs if expects_reset else None), step
