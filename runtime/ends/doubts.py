"""Settling a doubt by an env's newest kept steps. `verdicts` says what an echo is."""

from statistics import mode

import numpy as np

from replayspec.runtime import end_verdicts as verdicts
from replayspec.runtime import memory
from replayspec.runtime.end_verdicts import FEW_ENDS, MANY_ENDS, Watch
from replayspec.runtime.storage import Storage
from replayspec.spec.tree import Tree, leaves

_MOST_ROWS, _MOST_BYTES = 4096, 1 << 24
_COINCIDENCE = 1e-5
"""A beat counts if flags at random calls would keep it with a lower probability than this."""


class _Steps:
    """Consecutive steps of one env, with each frame as its bytes."""

    def __init__(self, storage: Storage, env: int, numbers: range) -> None:
        span = storage.read(env, numbers, True)
        self.next_obs, first_frames = _bytes_of(span.next_obs), _bytes_of(span.first_frames)
        self.obs = [b"", *self.next_obs[:-1]]
        stops = np.cumsum(np.minimum(span.t_starts, storage.config.lookback) + 1)
        for start, stop in zip(span.starts, stops, strict=True):
            self.obs[start] = first_frames[stop - 1]
        self.is_real = (span.reward != 0) | span.terminated
        """Whether the step cannot be a reset-only row."""
        self.ends = np.flatnonzero(span.terminated | span.truncated)
        # The next three have one value for each of `ends`.
        self.truncated = ~span.terminated[self.ends]
        self.lengths = np.diff(self.ends, prepend=-1 - span.t_starts[0])
        """The steps since the flag before, which `end_episodes` does not change."""
        following = [*self.obs[1:], self.next_obs[-1]]  # The doubted row is not kept yet.
        self.echoed = np.array([following[end] == self.next_obs[end] for end in self.ends], bool)

    def has_time_limit(self) -> bool:
        """Whether truncated episodes are equally long. The first may have begun earlier."""
        lengths = self.lengths[self.truncated]
        return bool((lengths[1:] == lengths.max(initial=0)).all())


def upheld(storage: Storage, env: int, doubt: int) -> bool:
    """Whether the kept steps offer no harmless reading of the env's run of echoes."""
    config, kept, watch = storage.config, storage.kept(env), storage.env_state(env).watch
    if not kept:
        return False
    rows = min(_MOST_ROWS, max(1, _MOST_BYTES // memory.step_bytes(config)))
    steps = _Steps(storage, env, kept[-rows:])
    if doubt == verdicts.OWN_FLAGS:
        return not steps.has_time_limit() and _flags_keep_a_beat(steps)
    if _others_restart(storage, watch):
        return False
    if doubt == verdicts.RESET_ROWS:
        first_obs = _Steps(storage, env, range(1)).obs if kept.start == 0 else []
        if _holds_reset_rows(steps, watch, first_obs):
            return True
    return _has_lost_finals(steps, watch, relabels=config.hindsight is not None)


def _others_restart(storage: Storage, watch: Watch) -> bool:
    """Whether most envs have shown that this one's run is luck, or a game with many lives."""
    if watch.restarts & watch.ending:
        return False
    envs = range(0, storage.config.num_envs, 1 + storage.config.num_envs // 32)
    cleared = [storage.env_state(env).watch.restarts & watch.ending != 0 for env in envs]
    return 2 * sum(cleared) > len(cleared)


def _holds_reset_rows(steps: _Steps, watch: Watch, first_obs: list[bytes]) -> bool:
    """Whether few echoes were real steps, and the env does not simply end where it starts."""
    ends = steps.ends[steps.echoed]
    real_echoes = steps.is_real[ends[ends + 1 < len(steps.obs)] + 1].sum()
    if watch.is_sparse and 4 * real_echoes >= len(ends):
        return False
    return len(ends) > 0 and len({*first_obs, *(steps.next_obs[end] for end in ends)}) > 1


def _has_lost_finals(steps: _Steps, watch: Watch, *, relabels: bool) -> bool:
    """Whether steps whose `next_obs` matters reach it by a move that no unflagged step makes."""
    may_be_lives = watch.is_sparse and watch.echoes + 1 < MANY_ENDS
    if (watch.restarts or may_be_lives) and not steps.has_time_limit():
        return False  # The flags seem to be the caller's own.
    moves = list(zip(steps.obs, steps.next_obs, strict=True))
    known = {moves[index] for index in np.delete(np.arange(len(moves)), steps.ends)}
    is_jump = np.array([moves[end] not in known and len(set(moves[end])) > 1 for end in steps.ends])
    matter = np.flatnonzero(steps.echoed & (steps.truncated | relabels))
    if not is_jump[matter].any():
        return False
    # Until some end is clean, the harmless ones tell as much about the loop.
    telling = matter if watch.restarts else np.flatnonzero(steps.echoed)
    finals = {steps.next_obs[end] for end in steps.ends[telling]}
    # On a grid, a move to a frame that other moves reach may just be new, so it takes a longer run.
    is_reached = not finals.isdisjoint(next_obs for _, next_obs in known)
    if is_reached and len(telling) < 2 * FEW_ENDS:
        return False
    # There, a reset also often looks like a move. But it always leads to the same frame.
    is_usual = len(finals) == 1 or is_jump[telling].mean() > 0.75
    return bool(is_usual and is_jump[telling].sum() >= min(FEW_ENDS, len(telling)))


def _flags_keep_a_beat(steps: _Steps) -> bool:
    """Whether a truncation comes every so many calls, wherever episodes begin."""
    calls = steps.ends + np.arange(len(steps.ends))  # A row was dropped after each end.
    pairs = np.flatnonzero(steps.truncated[:-1] & steps.truncated[1:])
    if len(pairs) == 0:
        return False
    periods = np.diff(calls)[pairs].tolist()
    period = mode(periods)
    beats = range(calls[pairs[periods.index(period)]] % period, calls[-1] + 1, period)
    flagged = {*calls[steps.truncated].tolist(), *(calls + 1).tolist()}  # Or dropped with its flag.
    # Episodes of nearly one length keep a beat too. So it must outlast the env's own ends, or else
    # the first episode, which lost no step, must be the only longer one.
    is_tested = sum(call not in beats and call + 1 not in beats for call in calls.tolist()[1:]) >= 2
    if not is_tested and set((steps.lengths[0] - steps.lengths[1:]).tolist()) != {1}:
        return False
    by_luck = (len(flagged) / (calls[-1] + 2)) ** (len(beats) - 2)
    return len(beats) >= MANY_ENDS and by_luck < _COINCIDENCE and flagged.issuperset(beats[1:])


def _bytes_of(frames: Tree) -> list[bytes]:
    columns = [[frame.tobytes() for frame in leaf] for _, leaf in leaves(frames)]
    return [b"".join(parts) for parts in zip(*columns, strict=True)]
