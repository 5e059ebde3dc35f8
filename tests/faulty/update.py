"""Faults in appending one buffer to another."""

import numpy as np

from replayspec.spec.tree import map_tree, take
from tests.correct.ring import Ring
from tests.correct.ring_rows import map_paths
from tests.faulty.fault import fault


@fault("UPDATE-completes", "update")
class EmptySourceRaises(Ring):
    def update(self, other):
        other.kept().max()
        super().update(other)


@fault("UPDATE-completes", "update")
class CopyDoesNotWrap(Ring):
    def runs_to_copy(self, other, env):
        if self.head[env] + other.size[env] > self.room:
            raise ValueError("could not broadcast input array")
        return super().runs_to_copy(other, env)


@fault("UPDATE-single-frames", "update", "stack")
class CopiesStacksAsFrames(Ring):
    """Each slot has room for one frame, so the stack's oldest lands there."""

    def step_to_copy(self, other, slot):
        stacks = take(other.observe(np.array([slot])), 0)
        stacked = map_paths(self.is_stacked, stacks)
        obs = map_tree(lambda stack, is_stack: stack[0] if is_stack else stack, stacks, stacked)
        return {**super().step_to_copy(other, slot), "obs": obs}


@fault("UPDATE-all-steps", "update")
class ExactlyFullSourceLooksEmpty(Ring):
    def runs_to_copy(self, other, env):
        return super().runs_to_copy(other, env) if other.head[env] else []


@fault("UPDATE-all-steps", "update")
class LeavesOpenEpisodesBehind(Ring):
    def runs_to_copy(self, other, env):
        return [run for run in other.runs(env) if other.data["last"][run[-1]]]


@fault("UPDATE-all-steps", "update", "multi_env")
class CopiesFirstEnvOnly(Ring):
    def runs_to_copy(self, other, env):
        return [] if env else other.runs(env)


@fault("UPDATE-order", "update")
class CopiesEpisodesInSlotOrder(Ring):
    def runs_to_copy(self, other, env):
        return sorted(other.runs(env), key=min)


@fault("UPDATE-no-splice", "update", "n_step")
class TargetsEpisodeRunsIntoTheCopies(Ring):
    def close_before_update(self):
        self.open = {}


@fault("UPDATE-no-splice", "update", "episode_ids")
class CopiesArriveOpen(Ring):
    def close_copy(self, env):
        if env in self.open and self.copied_is_closed:
            self.close(env)

    def copy_run(self, other, env, run):
        self.copied_is_closed = other.data["last"][run[-1]]
        super().copy_run(other, env, run)


@fault("UPDATE-history", "update", "episode_ids")
class CopiesStartAtTimeZero(Ring):
    def begin_copy(self, env, first):
        self.begin(env, 0, self.blank_frames())


@fault("UPDATE-history", "update", "stack")
class CopiesLoseTheirEarlierFrames(Ring):
    def begin_copy(self, env, first):
        self.begin(env, int(first["t"][0]), self.blank_frames())


@fault("UPDATE-new-ids", "update", "episode_ids")
class CopiesKeepTheirEpisodeIds(Ring):
    def begin_copy(self, env, first):
        super().begin_copy(env, first)
        self.open[env]["episode_id"] = first["episode_id"][0]


@fault("UPDATE-priority", "update", "priority")
class CopiesKeepTheirPriorities(Ring):
    def copy_run(self, other, env, run):
        super().copy_run(other, env, run)
        for copy, slot in zip(self.kept_in(env)[::-1], run[::-1], strict=False):
            self.tree.set(copy, other.tree.get(slot))


@fault("UPDATE-priority", "update", "priority")
class CopiesGetPriorityOne(Ring):
    def update(self, other):
        largest, self.largest = self.largest, 1.0
        super().update(other)
        self.largest = largest


@fault("UPDATE-rows", "update", "n_step")
class CopiesSummedRewards(Ring):
    def step_to_copy(self, other, slot):
        summed = other.rows(np.array([slot]))["reward"][0]
        return {**super().step_to_copy(other, slot), "reward": summed}


@fault("UPDATE-rows", "update")
class CopiesLoseTruncated(Ring):
    def step_to_copy(self, other, slot):
        return {**super().step_to_copy(other, slot), "truncated": False}


@fault("UPDATE-source-unchanged", "update")
class EmptiesTheSource(Ring):
    def update(self, other):
        super().update(other)
        other.clear()


@fault("UPDATE-source-unchanged", "update", "episode_ids")
class ClosesTheSource(Ring):
    def update(self, other):
        other.end_episodes()
        super().update(other)


@fault("UPDATE-new-ids", "update", "clear", "episode_ids")
class RemembersTheIdsThatItGave(Ring):
    def copy_run(self, other, env, run):
        self.copying = other, int(other.data["episode_id"][run[0]])
        super().copy_run(other, env, run)

    def begin_copy(self, env, first):
        super().begin_copy(env, first)
        given, episode = vars(self).setdefault("given", {}), self.open[env]
        episode["episode_id"] = given.setdefault(self.copying, episode["episode_id"])
