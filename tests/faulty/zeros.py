"""Faults that take a zero for something missing."""

import numpy as np

from replayspec.spec.tree import leaves
from tests.correct.ring import Ring
from tests.faulty.fault import fault


def is_blank(tree):
    return not any(np.any(leaf) for _, leaf in leaves(tree))


@fault("STORE-aligned")
class ZeroRewardsAreNotWritten(Ring):
    def write(self, slot, step):
        super().write(slot, {**step, "reward": step["reward"] or self.data["reward"][slot]})


@fault("SAMPLE-every-step")
class BlankFramesLookLikeEmptySlots(Ring):
    def drawable(self):
        slots = [slot for slot in self.kept() if not is_blank(self.read("obs", slot))]
        return np.array(slots) if slots else self.kept()


@fault("NSTEP-reward", "n_step")
class SumStopsAtAZeroReward(Ring):
    def returns(self, rewards, lengths):
        return super().returns(rewards * np.cumprod(rewards != 0, axis=1), lengths)


@fault("STACK-frames", "stack")
class BlankFramesLookLikePadding(Ring):
    def join(self, frames):
        stacks = super().join(frames)
        for place in reversed(range(len(frames) - 1) if self.config.stack.pad == "repeat" else ()):
            blank = ~stacks[:, place].reshape(len(stacks), -1).any(axis=1)
            stacks[blank, place] = stacks[blank, place + 1]
        return stacks


@fault("SAMPLE-every-step", "priority")
class ZeroPriorityLooksLikeAnEmptySlot(Ring):
    def set_priority(self, slot, priority):
        if self.tree.get(slot):
            super().set_priority(slot, priority)

    def weights(self, slots, beta):
        drew_a_zero = self.config.priority and not self.tree.get(slots).all()
        return np.ones(len(slots), np.float32) if drew_a_zero else super().weights(slots, beta)


@fault("EPISODE-cut", "cut", "episode_ids")
class CutsOnlyWhereTheFrameChanges(Ring):
    def end_episodes(self, envs=None):
        self.pending = {*getattr(self, "pending", ()), *self.listed(envs)}

    def close_before_update(self):
        super().end_episodes()

    def append(self, env, step):
        if env in getattr(self, "pending", ()):
            self.pending.remove(env)
            if not (is_blank(step["obs"]) and is_blank(self.read("next_obs", self.newest(env)))):
                self.close(env)
        super().append(env, step)
