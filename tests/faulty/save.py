"""Faults in checkpoints."""

import copy

import numpy as np

from tests.correct.ring import Ring
from tests.correct.write_time import WriteTimeNStep
from tests.faulty.fault import fault


class Forgets(Ring):
    """Leaves the attribute `lost` out of its checkpoints."""

    def state(self):
        return {name: value for name, value in super().state().items() if name != self.lost}


@fault("SAVE-completes", "save", "priority")
class PrioritizedCheckpointDoesNotLoad(Ring):
    def restore(self, state):
        if self.config.priority and state["largest"] > 1:
            raise KeyError("largest")
        super().restore(state)


@fault("SAVE-completes", "save")
class RefusesToOverwrite(Ring):
    def save(self, path):
        path.touch(exist_ok=False)
        super().save(path)


@fault("STORE-any-config", "save")
class EmptyBufferDoesNotSave(Ring):
    def save(self, path):
        self.kept().max()
        super().save(path)


@fault("SAVE-contents", "save")
class ExactlyFullSavesNothing(Ring):
    def state(self):
        return {**super().state(), "size": self.size * (self.head > 0)}


@fault("SAVE-contents", "save")
class CursorRebuiltFromTheSize(Ring):
    def restore(self, state):
        super().restore({**state, "head": state["size"] % self.room})


@fault("SAVE-contents", "save", "clear")
class EmptyBufferLeavesTheOldFile(Ring):
    def save(self, path):
        if len(self) or not path.exists():
            super().save(path)


@fault("SAVE-contents", "save", "len")
class LoadsEverythingTwice(Ring):
    def restore(self, state):
        super().restore(state)
        twin = Ring(self.config)
        twin.restore({**state, "head": self.head.copy(), "size": self.size.copy()})
        if 2 * self.size.max() <= self.room:
            self.update(twin)


@fault("SAVE-contents", "save", "n_step")
class QueueNotSaved(WriteTimeNStep):
    @classmethod
    def load(cls, path, compute_reward=None):
        buffer = super().load(path)
        buffer.queues = [[] for _ in buffer.queues]
        return buffer


@fault("SAVE-episodes", "save", "episode_ids")
class EpisodeCounterNotSaved(Forgets):
    lost = "episodes_made"


@fault("SAVE-episodes", "save", "stack")
class OpenEpisodesNotSaved(Forgets):
    lost = "open"


@fault("SAVE-episodes", "save", "cut", "n_step")
class BoundariesRebuiltFromFlags(Ring):
    def restore(self, state):
        super().restore(state)
        self.data["last"] = self.data["terminated"] | self.data["truncated"]


@fault("SAVE-priorities", "save", "priority")
class LargestPriorityNotSaved(Forgets):
    lost = "largest"


@fault("SAVE-priorities", "save", "priority")
class LoadedStepsCountAsNew(Ring):
    def restore(self, state):
        super().restore(state)
        for slot in self.kept() if self.config.priority else ():
            self.tree.set(slot, self.new_mass(slot))


@fault("SAVE-hindsight", "save", "hindsight")
class StopsRelabellingAfterALoad(Ring):
    loaded = False

    def restore(self, state):
        super().restore({**state, "loaded": True})

    def chosen_for_relabelling(self, slots):
        return super().chosen_for_relabelling(slots) & (not self.loaded)


@fault("SAVE-hindsight", "save", "goal_termination")
class LoadDropsComputeTerminated(Ring):
    def restore(self, state):
        super().restore({**state, "compute_terminated": None})


@fault("SAVE-exact-resume", "save", "seed")
class GeneratorNotSaved(Forgets):
    lost = "rng"


@fault("SAVE-leaves-original", "save", "n_step")
class SavingClosesEpisodes(Ring):
    def save(self, path):
        super().save(path)
        self.end_episodes()


@fault("SAVE-exact-resume", "save", "seed")
class SavingDrawsASeed(Ring):
    def state(self):
        return {**super().state(), "rng": np.random.default_rng(self.rng.integers(2**32))}


@fault("SAVE-priorities", "save", "priority")
class InnerNodesStaleAfterALoad(Ring):
    """Updates still reach the leaves, and so the weights, but no longer the draws."""

    frozen = None

    def restore(self, state):
        super().restore({**state, "frozen": copy.deepcopy(state["tree"])})

    def write(self, slot, step):
        super().write(slot, step)
        if self.frozen:
            self.frozen.set(slot, self.tree.get(slot))

    def clear_priorities(self):
        super().clear_priorities()
        self.frozen = None

    def draw_by_priority(self, n):
        return (self.frozen or self.tree).find(self.fractions(n))
