"""Faults that show only at a size that small histories never reach."""

import numpy as np

from tests.correct.ring import Ring
from tests.correct.sum_tree import SumTree
from tests.faulty.fault import fault


def at_scale(*features):
    return fault("STORE-at-scale", *features, effort="deep")


class Narrow(Ring):
    """Keeps only the low `bits` of the column `narrow`."""

    def write(self, slot, step):
        super().write(slot, {**step, self.narrow: step[self.narrow] % 2**self.bits})


@at_scale("episode_ids")
class TimeIn8Bits(Narrow):
    narrow, bits = "t", 8


@at_scale("episode_ids")
class TimeIn16Bits(Narrow):
    narrow, bits = "t", 16


@at_scale("episode_ids")
class EpisodeIdsIn8Bits(Narrow):
    narrow, bits = "episode_id", 8


@at_scale("episode_ids")
class EpisodeIdsIn16Bits(Narrow):
    narrow, bits = "episode_id", 16


@at_scale("priority")
class StepIdsIn16Bits(Narrow):
    narrow, bits = "step_id", 16


@at_scale()
class IndicesIn16Bits(Ring):
    def draw(self, n):
        return super().draw(n) % 2**16


@at_scale("hindsight")
class GoalOffsetsInSigned8Bits(Ring):
    def offsets(self, slots, low, high):
        return super().offsets(slots, low, high).astype(np.int8).astype(np.int64)


@at_scale("priority")
class LargeTreeRoundsItsSizeDown(Ring):
    """Past 1,024 leaves, those beyond the last power of two are never reached."""

    class tree_type(SumTree):
        def set(self, slot, mass):
            super().set(slot, mass)
            if self.base > max(self.size, 1024):
                self.nodes[1] = self.nodes[2]


@at_scale("multi_env")
class EnvsIn8Bits(Narrow):
    narrow, bits = "env", 8
