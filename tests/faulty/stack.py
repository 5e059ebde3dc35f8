"""Faults in frame stacks."""

import numpy as np

from replayspec.spec.tree import map_tree
from tests.correct.ring import Ring
from tests.correct.ring_rows import map_paths
from tests.correct.write_time import WriteTimeNStep
from tests.faulty.fault import fault


@fault("SAMPLE-any-size", "stack")
class StackLongerThanTheBufferRaises(Ring):
    def frames(self, path, slots):
        self.leaf("obs", path)[slots - self.config.lookback]
        return super().frames(path, slots)


@fault("STACK-completes", "stack")
class StackRaisesWhereTheRingWraps(Ring):
    def observe(self, slots):
        reaches_back = self.data["t"][slots] > slots % self.room
        if self.config.lookback and (reaches_back & (slots % self.room == 0)).any():
            raise IndexError("index -1 is out of bounds")
        return super().observe(slots)


@fault("STACK-shape", "stack")
class StacksOnTheLastAxis(Ring):
    def join(self, frames):
        return np.stack(frames, axis=-1)


@fault("STACK-shape", "stack")
class StacksColourImagesAsChannels(Ring):
    def join(self, frames):
        return np.concatenate(frames, axis=-1) if frames[0].ndim == 4 else super().join(frames)


@fault("STACK-shape", "stack")
class StackOfOneHasNoAxis(Ring):
    def join(self, frames):
        return frames[0] if len(frames) == 1 else super().join(frames)


@fault("STACK-shape", "stack", "dict_obs")
class IgnoresStackKeys(Ring):
    def is_stacked(self, path):
        return super().is_stacked(path) if self.config.hindsight else bool(self.config.stack)


@fault("STACK-frames", "stack")
class NewestFrameFirst(Ring):
    def join(self, frames):
        return super().join(frames[::-1])


@fault("STACK-frames", "stack")
class StackStopsAtSlotZero(Ring):
    def stack_goes_back(self, slots):
        return super().stack_goes_back(slots) & (slots % self.room > 0)

    def lost_frame(self, path, edge, beyond):
        frames = super().lost_frame(path, edge, beyond)
        frames[self.has_previous(edge)] = self.leaf("obs", path)[edge[self.has_previous(edge)]]
        return frames


@fault("STACK-frames", "stack")
class LooksBackTwoFramesAtMost(Ring):
    def frames(self, path, slots):
        frames = super().frames(path, slots)
        deep = self.data["t"][slots] >= 3
        for frame in frames[:-3]:
            frame[deep] = frames[-3][deep]
        return frames


@fault("STACK-padding", "stack")
class AlwaysPadsWithZeros(Ring):
    def padding(self, later):
        return np.zeros_like(later[0])


@fault("STACK-padding", "stack")
class PadsWithTheNewestFrame(Ring):
    def padding(self, later):
        return super().padding(later[:1])


@fault("STACK-same-episode", "stack")
class StacksIgnoreResets(Ring):
    def stack_goes_back(self, slots):
        return slots != self.oldest(slots // self.room)

    def is_padding(self, t, back):
        return (back > t) & (len(self) <= back)


@fault("STACK-same-episode", "stack")
class FramesSurviveTruncation(WriteTimeNStep):
    def drain(self, env):
        seen, truncated = self.seen.get(env), any(step["truncated"] for step in self.queues[env])
        super().drain(env)
        self.left_over = {env: seen} if truncated else {}

    def stacked(self, env, step):
        if (seen := vars(self).get("left_over", {}).pop(env, None)) is not None:
            self.seen[env] = np.array([*seen[1:], step["obs"]])
        return super().stacked(env, step)


@fault("STACK-same-episode", "stack", "multi_env")
class StackWalksIntoTheEnvBefore(Ring):
    def shift(self, slots, by):
        if vars(self).get("stacking"):
            return (slots + by) % self.slots
        return super().shift(slots, by)

    def frames(self, path, slots):
        self.stacking = True
        frames = super().frames(path, slots)
        self.stacking = False
        return frames


@fault("STACK-eviction", "stack")
class PadsAtTheEvictionEdge(Ring):
    def lost_frame(self, path, edge, beyond):
        return self.padding([self.leaf("obs", path)[edge]])


@fault("STACK-eviction", "stack")
class KeepsOneEvictedFrameOnly(Ring):
    def lost_frame(self, path, edge, beyond):
        return super().lost_frame(path, edge, np.minimum(beyond, 1))


@fault("STACK-eviction", "stack")
class OldestStackReadsTheNewestFrames(Ring):
    def lost_frame(self, path, edge, beyond):
        return self.leaf("obs", path)[self.shift(edge, -beyond)]


@fault("STACK-next-obs", "stack")
class NextStackPadsWithFrameOne(Ring):
    def observe_next(self, slots, last):
        stacks = super().observe_next(slots, last)

        def repad(stack, stacked):
            if stacked and self.config.stack.pad == "repeat":
                first = self.data["t"][last] == 0
                stack[first] = stack[first, -1:]

        map_tree(repad, stacks, map_paths(self.is_stacked, stacks))
        return stacks


@fault("STACK-next-obs", "stack", "n_step")
class NextStackSkipsTheWindow(Ring):
    def observe_next(self, slots, last):
        def splice(far, near, stacked):
            return np.concatenate([near[:, :-1], far[:, -1:]], axis=1) if stacked else far

        far, near = super().observe_next(slots, last), super().observe_next(slots, slots)
        return map_tree(splice, far, near, map_paths(self.is_stacked, far))


@fault("STACK-shape", "stack", "dict_obs")
class KeysMatchByPrefix(Ring):
    def is_stacked(self, path):
        keys = self.config.stack and self.config.stack.keys
        return path[0].startswith(tuple(keys)) if keys else super().is_stacked(path)
