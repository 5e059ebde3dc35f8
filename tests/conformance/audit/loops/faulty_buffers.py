"""Buffers with one fault each."""

from tests.conformance.audit.loops import buffers
from tests.conformance.audit.loops.envs import Reach


class UnwrittenSlotsBuffer(buffers.RingBuffer):
    def choose(self, n):
        return self.random.integers(self.capacity, size=n)


class WrapsEarlyBuffer(buffers.RingBuffer):
    def write(self, column, value):
        column[self.added % (self.capacity - 1)] = value


class WindowPastTimeLimitBuffer(buffers.NStepBuffer):
    def ends(self, positions):
        return self.read(positions, "terminated")


class WindowPastHeadBuffer(buffers.NStepBuffer):
    def stops(self, positions):
        return self.ends(positions)


class FullDiscountBuffer(buffers.NStepBuffer):
    def draw(self, n):
        return {**super().draw(n), "span": 3}


class StackPastStartBuffer(buffers.StackBuffer):
    def depth(self, positions):
        return positions


class StackPastHeadBuffer(buffers.StackBuffer):
    choose = buffers.RingBuffer.choose


class SequencePastHeadBuffer(buffers.StreamBuffer):
    def starts(self):
        return range(self.oldest, self.added)


class AnyEpisodeGoalBuffer(buffers.HindsightBuffer):
    def sources(self, positions):
        return self.choose(len(positions))


class GoalPastEndBuffer(buffers.HindsightBuffer):
    def sources(self, positions):
        return (positions + self.random.integers(8, size=len(positions))).clip(max=self.added - 1)


class StaleRewardBuffer(buffers.HindsightBuffer):
    def rewards(self, rows, goals):
        return rows["reward"]


class RewardBeforeStepBuffer(buffers.HindsightBuffer):
    def rewards(self, rows, goals):
        return Reach.compute_reward(rows["obs"]["achieved_goal"], goals, {})
