"""Faults in chances and importance weights."""

import numpy as np

from replayspec import Profile
from tests.correct.ring import Ring
from tests.correct.sum_tree import SumTree
from tests.faulty.fault import fault
from tests.faulty.sample import Skewed


class Weightless(Ring):
    """Returns no weights, so that only its draws show its priorities."""

    profile = Profile(features=Ring.profile.features, weights=False)

    def sample(self, n, beta=None):
        return {name: rows for name, rows in super().sample(n, beta).items() if name != "weight"}


@fault("STORE-any-config", "priority")
class TreeOfOneLeafRaises(Ring):
    def set_priority(self, slot, priority):
        self.tree.nodes[2]
        super().set_priority(slot, priority)


@fault("PRIORITY-completes", "priority")
class RefusesAValueOfZero(Ring):
    def priorities(self, values):
        if not np.all(values):
            raise ValueError("Priorities must be positive.")
        return super().priorities(values)


@fault("PRIORITY-proportional", "priority")
class DrawsIgnorePriorities(Ring):
    def draw_by_priority(self, n):
        slots = self.kept()
        return self.rng.choice(slots[self.tree.get(slots) > 0], n)


@fault("PRIORITY-proportional", "priority", "multi_env")
class EachEnvHasItsOwnTree(Skewed):
    def skew(self, slots):
        if not self.config.priority:
            return np.ones(len(slots))
        totals = np.bincount(slots // self.room, self.tree.get(slots))
        return 1 / np.maximum(totals[slots // self.room], 1e-300)


@fault("PRIORITY-proportional", "priority", "multi_env")
class EnvBySizeThenStepByPriority(EachEnvHasItsOwnTree):
    def skew(self, slots):
        sizes = self.size[slots // self.room] if self.config.priority else 1
        return sizes * super().skew(slots)


@fault("PRIORITY-proportional", "priority")
class OneRowIgnoresPriorities(Ring):
    def draw(self, n):
        return self.draw_uniformly(n) if n == 1 else super().draw(n)


@fault("PRIORITY-proportional", "priority")
class HeaviestStepAFifthLighter(Skewed):
    def skew(self, slots):
        heaviest = np.arange(len(slots)) == self.tree.get(slots).argmax()
        return np.where(heaviest & bool(self.config.priority), 0.8, 1)


@fault("PRIORITY-proportional", "priority")
class CumulativeSumsStaleAfterAnUpdate(Ring):
    masses = None

    def write(self, slot, step):
        super().write(slot, step)
        self.masses = None

    def draw_by_priority(self, n):
        if self.masses is None:
            self.masses = self.tree.get(np.arange(self.slots))
        masses = self.masses * (self.tree.get(np.arange(self.slots)) > 0)
        return self.rng.choice(self.slots, n, p=masses / masses.sum())


@fault("PRIORITY-proportional", "priority")
class WeightlessIgnoresAlpha(Weightless):
    def mass(self, priority):
        return priority


@fault("PRIORITY-weights", "priority")
class WeightsIgnoreAlpha(Ring):
    def beta(self, beta):
        return super().beta(beta) / (self.config.priority.alpha or 1)


@fault("PRIORITY-weights", "priority")
class EpsilonAddedBeforeAbs(Ring):
    def priorities(self, values):
        return np.abs(np.asarray(values, np.float64) + self.config.priority.epsilon)


@fault("PRIORITY-weights", "priority")
class EpsilonZeroMeansTheDefault(Ring):
    def priorities(self, values):
        return np.abs(np.asarray(values, np.float64)) + (self.config.priority.epsilon or 1e-6)


@fault("PRIORITY-weights", "priority")
class EpsilonIsAFloor(Ring):
    def priorities(self, values):
        return np.maximum(np.abs(np.asarray(values, np.float64)), self.config.priority.epsilon)


@fault("PRIORITY-weights", "priority", "multi_env")
class UpdatesReachFirstEnvOnly(Ring):
    def set_priority(self, slot, priority):
        self.largest = max(self.largest, priority)
        if slot < self.room:
            super().set_priority(slot, priority)


@fault("PRIORITY-weights", "priority")
class SlotZeroTakenForMissing(Ring):
    def slot_of(self, id):
        return super().slot_of(id) or None


@fault("PRIORITY-normalize-scope", "priority")
class AlwaysNormalizesByTheBatch(Ring):
    def smallest(self, masses):
        return masses.min()


@fault("PRIORITY-normalize-scope", "priority")
class AlwaysNormalizesByTheBuffer(Ring):
    def smallest(self, masses):
        return self.smallest_kept()


@fault("PRIORITY-normalized", "priority")
class SmallestPriorityNeverRises(Ring):
    least = np.inf

    def smallest_kept(self):
        self.least = min(self.least, super().smallest_kept())
        return self.least


@fault("PRIORITY-normalized", "priority")
class SmallestPrioritySurvivesEviction(Ring):
    least = np.inf

    def set_priority(self, slot, priority):
        super().set_priority(slot, priority)
        self.least = super().smallest_kept() if self.tree.total else np.inf

    def smallest_kept(self):
        return min(self.least, super().smallest_kept())


@fault("PRIORITY-beta", "beta")
class BetaZeroMeansUnset(Ring):
    def beta(self, beta):
        return super().beta(beta or None)


@fault("PRIORITY-beta", "beta")
class BetaSticks(Ring):
    last_beta = None

    def beta(self, beta):
        self.last_beta = self.last_beta if beta is None else beta
        return super().beta(self.last_beta)


@fault("PRIORITY-new-step", "priority")
class AlphaAppliedTwiceToNewSteps(Ring):
    def new_mass(self, slot):
        return self.mass(super().new_mass(slot))


@fault("SAMPLE-default-axes", "priority")
class LargestOverKeptStepsOnly(Ring):
    def new_mass(self, slot):
        return max(1.0, self.tree.get(np.arange(self.slots)).max())


@fault("PRIORITY-new-step", "priority")
class SlotKeepsItsOldPriority(Ring):
    def new_mass(self, slot):
        return self.tree.get(slot) or super().new_mass(slot)


@fault("SAMPLE-default-axes", "priority", "clear")
class ClearForgetsTheLargest(Ring):
    def clear_priorities(self):
        super().clear_priorities()
        self.largest = 1.0


@fault("PRIORITY-new-step", "priority")
class WeightlessNewStepsGetOne(Weightless):
    def new_mass(self, slot):
        return 1.0


@fault("PRIORITY-duplicates", "priority")
class DuplicatesAddUp(Ring):
    def updates(self, step_ids, priorities):
        totals = (step_ids[:, None] == step_ids) @ priorities
        return super().updates(step_ids, totals)


@fault("SAMPLE-default-axes", "priority")
class FirstDuplicateWins(Ring):
    def updates(self, step_ids, priorities):
        return super().updates(step_ids[::-1], priorities[::-1])


@fault("SAMPLE-default-axes", "priority")
class EveryDuplicateRaisesTheLargest(Ring):
    def updates(self, step_ids, priorities):
        return zip(step_ids, priorities, strict=True)


@fault("PRIORITY-late-update", "priority")
class LateUpdateHitsTheSlot(Ring):
    def write(self, slot, step):
        super().write(slot, step)
        vars(self).setdefault("homes", {})[step["step_id"]] = slot

    def slot_of(self, id):
        return self.homes[id] if self.homes[id] in self.kept() else None


@fault("PRIORITY-late-update", "priority", "clear")
class ClearedStepsKeepTheirSlots(Ring):
    cleared = ()

    def clear(self):
        self.cleared = {int(self.data["step_id"][slot]): slot for slot in self.kept()}
        super().clear()

    def slot_of(self, id):
        return self.cleared[id] if id in self.cleared else super().slot_of(id)


@fault("PRIORITY-late-update", "priority")
class LateUpdateRaisesTheLargest(Ring):
    def updates(self, step_ids, priorities):
        updates = super().updates(step_ids, priorities)
        self.largest = max([self.largest, *(priority for _, priority in updates)])
        return updates


@fault("PRIORITY-fresh-handles", "priority")
class HandlesComeRoundEveryOtherLap(Ring):
    def write(self, slot, step):
        step["step_id"] = slot + self.slots * (self.data["step_id"][slot] < self.slots)
        super().write(slot, step)


@fault("PRIORITY-fresh-handles", "priority", "clear")
class ClearRestartsTheHandles(Ring):
    def clear(self):
        super().clear()
        self.steps_made = 0


class AddsDifferences(SumTree):
    def set(self, slot, mass):
        node = self.base + int(slot)
        change, self.nodes[node] = self.dtype(mass) - self.nodes[node], mass
        while node := node // 2:
            self.nodes[node] += change


@fault("PRIORITY-no-drift", "priority")
class Float32TreeAddsDifferences(Ring):
    class tree_type(AddsDifferences):
        dtype = np.float32


@fault("PRIORITY-no-drift", "priority", effort="deep")
class Float64TreeAddsDifferences(Ring):
    tree_type = AddsDifferences


@fault("SAMPLE-default-axes", "priority")
class DuplicatesAfterAnUnstableSort(Ring):
    def updates(self, step_ids, priorities):
        order = np.argsort(step_ids, kind="heapsort" if len(step_ids) > 16 else "stable")
        return super().updates(step_ids[order], priorities[order])


@fault("PRIORITY-late-update", "priority")
class OneBitOfGeneration(Ring):
    def slot_of(self, id):
        slots = self.kept()
        return next(iter(slots[(self.data["step_id"][slots] - id) % (2 * self.slots) == 0]), None)


@fault("PRIORITY-weights", "priority")
class PrioritiesAreCapped(Ring):
    def priorities(self, values):
        return np.minimum(super().priorities(values), 1e6)
