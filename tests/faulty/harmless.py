"""Differences that harm no learner, and faults that only a declaration makes harmful."""

import numpy as np

from replayspec.spec.tree import map_tree
from tests.correct.ring import Ring
from tests.correct.ring_rows import where
from tests.faulty.fault import fault


@fault("STORE-terminal-obs")
class BlanksTerminalFrames(Ring):
    def observe_next(self, slots, last):
        frames, ended = super().observe_next(slots, last), self.data["terminated"][last]
        if self.config.hindsight:
            return frames  # Relabelling reads them.
        return map_tree(lambda frame: where(ended, np.zeros_like(frame), frame), frames)


@fault("SAMPLE-truncated-step")
class SkipsTruncatedSteps(Ring):
    def drawable(self):
        slots = self.kept()
        is_limit = (self.data["truncated"] & ~self.data["terminated"])[slots]
        skipped = is_limit & (slots != self.newest(slots // self.room))
        return slots[~skipped]


@fault("SAMPLE-as-declared")
class DrawsWhatItWithholds(Ring):
    profile = Ring.profile.declaring(withheld={"newest_step"})


@fault("SAMPLE-as-declared")
class NotStratifiedAsDeclared(Ring):
    profile = Ring.profile.declaring(draws="stratified")


@fault("HER-moving-goal", "hindsight")
class OneGoalForEachStep(Ring):
    def write(self, slot, step):
        if self.config.hindsight:
            step["next_obs"] = {**step["next_obs"], "desired_goal": step["obs"]["desired_goal"]}
        super().write(slot, step)
