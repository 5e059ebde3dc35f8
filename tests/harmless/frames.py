"""Designs that store each frame once, and so cannot draw the steps at their edges."""

from itertools import pairwise

import numpy as np

from replayspec import Profile
from tests.harmless.plain import Plain, ends_episode


class FinalFrameInASlot(Plain):
    """A slot holds a frame and the step from it. A final frame takes a slot, with no step."""

    is_open = False

    def store(self, step, env):
        if not self.is_open:
            self.rows.append({"obs": step["obs"]})
        self.is_open = not ends_episode(step)
        frame = step.pop("next_obs")
        self.rows[-1] = step
        self.rows.append({"obs": frame})

    def drawable(self):
        pairs = pairwise(self.rows)
        return [slot | {"next_obs": after["obs"]} for slot, after in pairs if "action" in slot]


class FinalFrameAsAStep(FinalFrameInASlot):
    """A final frame's slot is drawn too, as a step into the next episode."""

    def store(self, step, env):
        if self.rows and not self.is_open:
            blank = {name: np.zeros_like(step[name]) for name in step.keys() - {"next_obs"}}
            self.rows[-1] = blank | self.rows[-1]
        super().store(step, env)


class NextSlot(Plain):
    """`next_obs` is the following slot's `obs`, which after a termination is the next episode's.

    The newest step has no such slot, and a truncated one needs its final frame: neither is drawn.
    """

    def store(self, step, env):
        del step["next_obs"]
        super().store(step, env)

    def drawable(self):
        pairs = pairwise(self.rows)
        return [slot | {"next_obs": after["obs"]} for slot, after in pairs if self.is_valid(slot)]

    def is_valid(self, slot):
        return slot["terminated"] or not slot["truncated"]


class DrawsAcrossTimeLimits(NextSlot):
    """A truncated step bootstraps from the next episode's first frame."""

    def is_valid(self, slot):
        return True


class LazyStacks(Plain):
    """Stacks are built when they are drawn. Slots within a stack of the cursor are invalid.

    A terminal stack ends in a blank frame, and a truncated last step is not drawn.
    """

    profile = Profile(features={"stack"}, pinned={"stack.pad": "zeros"})

    def __init__(self, config):
        super().__init__(config)
        self.size = config.stack.size if config.stack else 1
        self.has_evicted = False

    def store(self, step, env):
        del step["next_obs"]
        self.has_evicted |= len(self.rows) == self.config.capacity
        super().store(step, env)

    def drawable(self):
        slots = self.rows
        places = range(self.size - 1 if self.has_evicted else 0, len(slots) - 1)
        return [at for at in places if slots[at]["terminated"] or not slots[at]["truncated"]]

    def draw(self, n):
        return [self.row(place) for place in super().draw(n)]

    def row(self, place):
        slot = self.rows[place]
        blank = np.zeros_like(slot["obs"])
        frames = [slot["obs"], blank if slot["terminated"] else self.rows[place + 1]["obs"]]
        for earlier in range(place - 1, max(place - self.size, -1), -1):
            if self.stops_at(self.rows[earlier]):
                break
            frames.insert(0, self.rows[earlier]["obs"])
        frames = np.stack([blank] * (self.size + 1 - len(frames)) + frames)
        obs, next_obs = (frames[:-1], frames[1:]) if self.config.stack else frames
        return slot | {"obs": obs, "next_obs": next_obs}

    def stops_at(self, slot):
        return ends_episode(slot)


class StacksAcrossTimeLimits(LazyStacks):
    """After a time limit, the first stacks hold frames of the episode before."""

    def stops_at(self, slot):
        return slot["terminated"]
