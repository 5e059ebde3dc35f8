"""Faults in runs of steps."""

import numpy as np

from tests.correct.ring import Ring
from tests.faulty.fault import fault


@fault("SEQUENCE-completes", "sequences")
class EvictedStubRaises(Ring):
    def draw_anchors(self, n, length):
        if any(len(run) < length and self.data["t"][run[0]] for run in self.listed_runs()):
            raise ValueError("An episode is shorter than the sequence.")
        return super().draw_anchors(n, length)


@fault("SEQUENCE-anchor", "sequences")
class ShortBurnInLeftAligned(Ring):
    def sequence_slots(self, anchors, length, burn_in):
        starts = self.shift(anchors, -np.minimum(self.reach(anchors)[0], burn_in))
        return super().sequence_slots(starts, burn_in + length, 0)


@fault("SEQUENCE-start", "sequences")
class SequencesShiftedToFit(Ring):
    def draw_anchors(self, n, length):
        anchors = self.draw(n)
        before, after = self.reach(anchors)
        return self.shift(anchors, -np.clip(length - 1 - after, 0, before))


@fault("SEQUENCE-start", "sequences", "priority")
class SequencesIgnorePriorities(Ring):
    def draw_anchors(self, n, length):
        slots = self.kept()
        return self.rng.choice(
            slots[self.tree.get(slots) > 0] if self.config.priority else slots, n
        )


@fault("SEQUENCE-consecutive", "sequences")
class NewestJoinedToOldest(Ring):
    def sequence_reach(self, slots):
        before, after = self.reach(slots)
        full = self.size[slots // self.room] == self.room
        return before, after + (full & ~self.data["last"][self.shift(slots, after)])


@fault("SEQUENCE-consecutive", "sequences")
class BurnInReachesEvictedSlots(Ring):
    def sequence_reach(self, slots):
        before, after = self.reach(slots)
        full = self.size[slots // self.room] == self.room
        return np.where(full, self.data["t"][slots], before), after


@fault("SEQUENCE-mask", "sequences")
class MasksTheTerminalStep(Ring):
    def sequence_reach(self, slots):
        before, after = self.reach(slots)
        return before, np.maximum(after - self.data["terminated"][self.shift(slots, after)], 0)


@fault("SEQUENCE-mask", "sequences")
class BurnInStopsAtSlotZero(Ring):
    def sequence_reach(self, slots):
        before, after = self.reach(slots)
        return np.minimum(before, slots % self.room), after


@fault("SEQUENCE-padding", "sequences")
class PaddingRepeatsAStep(Ring):
    def masked(self, rows, mask):
        return rows


@fault("SEQUENCE-padding", "sequences", "extras")
class ExtrasLeftUnmasked(Ring):
    def masked(self, rows, mask):
        return {**super().masked(rows, mask), "extras": rows["extras"]}


@fault("SEQUENCE-rows", "sequences", "n_step")
class SequencesSkipTheWindow(Ring):
    def sequence_rows(self, slots):
        return {**self.rows(slots), "reward": self.read("reward", slots)}


@fault("SEQUENCE-weight", "sequences", "priority")
class WeightOfPositionZero(Ring):
    def sequence_weights(self, slots, burn_in):
        return super().sequence_weights(slots, 0)
