"""Faults in windows of several steps."""

import numpy as np

from replayspec.spec.tree import map_tree
from tests.correct.ring import Ring
from tests.correct.ring_rows import where
from tests.correct.write_time import WriteTimeNStep
from tests.faulty.fault import fault


@fault("SAMPLE-any-size", "n_step")
class RedrawsUntilAWindowIsFull(Ring):
    def draw(self, n):
        if self.lengths(self.window(self.kept())).max() < self.config.n_step:
            raise RecursionError("No full window was found.")
        return super().draw(n)


@fault("NSTEP-completes", "n_step")
class WindowRunsOffTheArray(Ring):
    def window(self, slots):
        if self.config.n_step > 1 and (slots == self.slots - 1).any():
            raise IndexError("index is out of bounds")
        return super().window(slots)


@fault("NSTEP-window", "n_step")
class WindowCrossesTruncation(Ring):
    def window_goes_on(self, slots):
        only_truncated = (self.data["truncated"] & ~self.data["terminated"])[slots]
        return self.has_next(slots) | only_truncated & (slots != self.newest(slots // self.room))


@fault("NSTEP-window", "n_step")
class WindowCrossesTheHeadWhenFull(Ring):
    def window_goes_on(self, slots):
        full = self.size[slots // self.room] == self.room
        return self.has_next(slots) | full & ~self.data["last"][slots]


@fault("NSTEP-window", "n_step")
class WindowStopsAtTheArraysEnd(Ring):
    def window_goes_on(self, slots):
        return self.has_next(slots) & (slots % self.room < self.room - 1)


@fault("NSTEP-window", "n_step", "partial_add")
class WindowStopsAtFirstEnvsHead(Ring):
    def window_goes_on(self, slots):
        return self.has_next(slots) & (slots % self.room != self.newest(0))


@fault("NSTEP-window", "n_step")
class WindowsOfAtMostThree(Ring):
    def window(self, slots):
        return super().window(slots)[:, :3]


@fault("NSTEP-window", "n_step")
class CachesShortWindows(Ring):
    def window(self, slots):
        cache, ids = vars(self).setdefault("cache", {}), self.data["step_id"]
        slots, rows = np.unique(slots, return_inverse=True)
        fresh = zip(ids[slots], super().window(slots), strict=True)
        return np.array([cache.setdefault(id, window) for id, window in fresh])[rows]


@fault("SAMPLE-every-step", "n_step")
class DropsTheQueueAtAnEpisodesEnd(WriteTimeNStep):
    def drain(self, env):
        if self.queues[env]:
            self.emit(env)
        self.queues[env].clear()
        super().drain(env)


@fault("NSTEP-reward", "n_step")
class RewardsSummedUndiscounted(Ring):
    def returns(self, rewards, lengths):
        return (rewards * (np.arange(rewards.shape[1]) < lengths[:, None])).sum(axis=1)


@fault("NSTEP-reward", "n_step")
class ShortWindowRepeatsItsLastReward(Ring):
    def returns(self, rewards, lengths):
        return super().returns(rewards, np.full_like(lengths, rewards.shape[1]))


@fault("NSTEP-reward", "n_step")
class LaterRewardsDiscountedOnce(Ring):
    def returns(self, rewards, lengths):
        later = (rewards * (np.arange(rewards.shape[1]) < lengths[:, None]))[:, 1:]
        return rewards[:, 0] + self.config.gamma * later.sum(axis=1)


@fault("NSTEP-next-obs", "n_step")
class NextObsOfTheFirstStep(Ring):
    def observe_next(self, slots, last):
        return super().observe_next(slots, slots)


@fault("NSTEP-next-obs", "n_step")
class NextObsNotCarriedBackFromTruncation(Ring):
    def observe_next(self, slots, last):
        return super().observe_next(slots, np.where(self.data["truncated"][last], slots, last))


@fault("NSTEP-flags", "n_step")
class FlagsOfTheFirstStep(Ring):
    def flags(self, slots, last, terminated):
        own = np.where(slots == last, terminated, self.data["terminated"][slots])
        return super().flags(slots, slots, own)


@fault("NSTEP-flags", "n_step")
class MissesAnEndOnTheWindowsLastStep(Ring):
    def flags(self, slots, last, terminated):
        full = ((last - slots) % self.room == self.config.n_step - 1) & (slots != last)
        return super().flags(slots, last, terminated & ~full)


@fault("NSTEP-discount", "n_step")
class ShortWindowsDiscountedAsFull(Ring):
    def discount(self, lengths, terminated, last):
        return super().discount(np.full_like(lengths, self.config.n_step), terminated, last)


@fault("NSTEP-discount", "n_step")
class TruncatedWindowsDiscountedAsFull(Ring):
    def discount(self, lengths, terminated, last):
        lengths = np.where(self.data["truncated"][last], self.config.n_step, lengths)
        return super().discount(lengths, terminated, last)


@fault("NSTEP-discount", "n_step")
class GammaZeroMeansTheDefault(Ring):
    def discount(self, lengths, terminated, last):
        return (self.config.gamma or 0.99) ** lengths * ~terminated


@fault("NSTEP-next-obs", "n_step")
class ShortTruncatedWindowsGetAFiller(Ring):
    def observe_next(self, slots, last):
        short = self.lengths(self.window(slots)) < self.config.n_step
        filled = short & self.data["truncated"][last]
        return map_tree(
            lambda obs: where(~filled, obs, 0 * obs).astype(obs.dtype),
            super().observe_next(slots, last),
        )


@fault("STORE-aligned", "n_step")
class ShiftingNextObsMovesObsToo(Ring):
    """The two columns share memory, so a row starts where the row before it was moved to."""

    def observe(self, slots):
        moved = self.window(self.shift(slots, -1))[:, -1]
        shared = self.has_previous(slots) & (self.config.n_step > 2)
        return super().observe(np.where(shared, moved, slots))
