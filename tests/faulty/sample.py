"""Faults in which rows are drawn, and how often."""

import numpy as np

from replayspec.spec.tree import map_tree
from tests.correct.ring import Ring
from tests.faulty.fault import fault


class Skewed(Ring):
    """Multiplies the chance of each kept step by what `skew` gives."""

    def draw(self, n):
        slots = self.kept()
        chances = self.skew(slots) * (self.tree.get(slots) if self.config.priority else 1.0)
        return self.rng.choice(slots, n, p=chances / chances.sum())


@fault("SAMPLE-any-size")
class RefusesMoreRowsThanSteps(Ring):
    def draw(self, n):
        if n > len(self) >= 4:
            raise ValueError("Sample larger than population")
        return super().draw(n)


@fault("SAMPLE-completes")
class SqueezesABatchOfOne(Ring):
    def sample(self, n, beta=None):
        rows = super().sample(n, beta)
        return {**rows, "reward": rows["reward"].squeeze()}


@fault("SAMPLE-any-size", "multi_env")
class DropsTheRemainderOfTheBatch(Ring):
    def draw(self, n):
        return super().draw(n - n % self.config.num_envs or n)


@fault("SAMPLE-completes", "dict_obs")
class FlattensNestedKeys(Ring):
    def observe(self, slots):
        obs = super().observe(slots)
        if not isinstance(obs, dict):
            return obs
        inner = {k: v for part in obs.values() if isinstance(part, dict) for k, v in part.items()}
        return {key: part for key, part in obs.items() if not isinstance(part, dict)} | inner


@fault("SAMPLE-edges")
class NeverDrawsTheNewest(Ring):
    def drawable(self):
        return self.kept()[: max(1, len(self) - 1)]


@fault("SAMPLE-every-step")
class NeverDrawsTheLastSlot(Ring):
    def drawable(self):
        slots = self.kept()
        return slots[slots < max(1, self.slots - 1)]


@fault("STORE-eviction")
class DrawsUpToTheCursorAfterTheWrap(Ring):
    def drawable(self):
        slots = self.kept()
        return slots[slots % self.room <= (self.head[slots // self.room] - 1) % self.room]


@fault("SAMPLE-every-step")
class NeverDrawsOneStepEpisodes(Ring):
    def drawable(self):
        slots = self.kept()
        longer = ~(self.data["first"] & self.data["last"])[slots]
        return slots[longer] if longer.any() else slots


@fault("SAMPLE-every-step")
class IndexRefreshedAtEpisodeEndsOnly(Ring):
    index = None

    def drawable(self):
        if self.index is None:
            self.index = self.kept()
        return self.index

    def close(self, env):
        super().close(env)
        self.index = None

    def clear(self):
        super().clear()
        self.index = None


@fault("SAMPLE-equal-shares")
class EpisodeFirstThenStep(Skewed):
    def skew(self, slots):
        return 1 / (sum(self.reach(slots)) + 1)


@fault("SAMPLE-equal-shares", "partial_add")
class EnvFirstThenStep(Skewed):
    def skew(self, slots):
        return 1 / self.size[slots // self.room]


@fault("SAMPLE-uniform")
class NewestAFifthLessLikely(Skewed):
    def skew(self, slots):
        return np.where(slots == self.newest(0), 0.8, 1)


@fault("SAMPLE-uniform")
class SlotZeroAFifthLikelierAfterTheWrap(Skewed):
    def skew(self, slots):
        return np.where((slots == 0) & (self.steps_made > self.slots), 1.2, 1)


@fault("SAMPLE-uniform")
class TruncatedStepsLessLikely(Skewed):
    def skew(self, slots):
        return np.where(self.data["truncated"][slots], 0.7, 1)


@fault("SAMPLE-uniform", "n_step")
class ShortWindowsLessLikely(Skewed):
    def skew(self, slots):
        return self.lengths(self.window(slots))


@fault("SAMPLE-uniform", "stack")
class PaddedStacksLessLikely(Skewed):
    def skew(self, slots):
        return np.where(self.data["t"][slots] < self.config.lookback, 0.5, 1)


@fault("SAMPLE-replacement")
class DrawsWithoutReplacement(Ring):
    def draw_uniformly(self, n):
        return self.rng.choice(self.kept(), n, replace=n > len(self))


@fault("SAMPLE-replacement")
class WholeBufferBatchIsAShuffle(Ring):
    def draw_uniformly(self, n):
        return self.rng.permutation(self.kept()) if n == len(self) else super().draw_uniformly(n)


@fault("SAMPLE-replacement")
class StratifiedUndeclared(Ring):
    def fractions(self, n):
        return self.rng.permutation(np.arange(n) + self.rng.random(n)) / n


@fault("SAMPLE-independent")
class DrawsARunOfNeighbours(Ring):
    def draw_uniformly(self, n):
        return self.kept()[(self.rng.integers(len(self)) + np.arange(n)) % len(self)]


@fault("SAMPLE-independent")
class ReseedsForEveryBatch(Ring):
    def fractions(self, n):
        return np.random.default_rng([self.config.seed or 0, self.steps_made]).random(n)


@fault("SAMPLE-independent-envs", "multi_env")
class EnvsShareTheirOffsets(Ring):
    def draw_uniformly(self, n):
        envs, fractions = super().draw_uniformly(n) // self.room, self.fractions(n)
        slots = np.empty(n, np.int64)
        for env in set(envs):
            rows = envs == env
            slots[rows] = self.kept_in(env)[(fractions[: rows.sum()] * self.size[env]).astype(int)]
        return slots


@fault("SAMPLE-unit-weight")
class UniformWeightsSumToOne(Ring):
    def weights(self, slots, beta):
        return super().weights(slots, beta) / (1 if self.config.priority else len(slots))


@fault("SAMPLE-copies-output")
class OneRowIsAView(Ring):
    def read(self, name, slots):
        if name == "action" and np.shape(slots) == (1,):
            return super().read(name, slice(slots[0], slots[0] + 1))
        return super().read(name, slots)


@fault("SAMPLE-copies-output", "episodes")
class UnwrappedEpisodesAreViews(Ring):
    def episode_at(self, run):
        episode = super().episode_at(run)
        if run[0] <= run[-1]:
            episode["rewards"] = self.data["reward"][run[0] : run[-1] + 1]
        return episode


class ReusesOutput(Ring):
    """Writes `reused` into the arrays of the last batch of that size."""

    def sample(self, n, beta=None):
        rows = super().sample(n, beta)
        if self.reuses():
            out = vars(self).setdefault("outputs", {}).setdefault(n, rows[self.reused])
            map_tree(np.copyto, out, rows[self.reused])
            rows[self.reused] = out
        return rows


@fault("SAMPLE-stable-batches")
class ReusesItsObservationArray(ReusesOutput):
    reused = "obs"

    def reuses(self):
        return True


@fault("SAMPLE-stable-batches", "priority")
class ReusesItsWeightArray(ReusesOutput):
    reused = "weight"

    def reuses(self):
        return self.config.priority


@fault("SAMPLE-seeded", "seed")
class SeedZeroMeansUnseeded(Ring):
    def generator(self):
        return np.random.default_rng(self.config.seed or None)


@fault("SAMPLE-seeded", "seed")
class AlwaysTheSameSeed(Ring):
    def generator(self):
        return np.random.default_rng(42)


@fault("SAMPLE-seeded", "seed", "hindsight")
class GoalsDrawnUnseeded(Ring):
    def offsets(self, slots, low, high):
        return np.random.default_rng().integers(low, high + 1)


@fault("SAMPLE-own-generator", "seed")
class SeedsTheGlobalGenerator(Ring):
    def generator(self):
        np.random.seed((self.config.seed or 0) % 2**32)
        return super().generator()


@fault("SAMPLE-own-generator", "seed", "priority")
class TreeUsesTheGlobalGenerator(Ring):
    def draw_by_priority(self, n):
        return self.tree.find(np.random.random(n))


@fault("SAMPLE-seeded", "seed", "sequences")
class SequencesDrawnUnseeded(Ring):
    def draw_anchors(self, n, length):
        seeded, self.rng = self.rng, np.random.default_rng()
        anchors = self.draw(n)
        self.rng = seeded
        return anchors


@fault("SAMPLE-copies-output", "sequences")
class OneWholeSequenceIsAView(Ring):
    def sequences_at(self, anchors, length, burn_in):
        rows, slots = super().sequences_at(anchors, length, burn_in)
        first, last = slots[0, 0], slots[0, -1]
        if len(slots) == 1 and last - first + 1 == burn_in + length:
            rows["action"] = self.read("action", (None, slice(first, last + 1)))
        return rows, slots


@fault("SAMPLE-uniform", "multi_env")
class ThirdEnvAFifthLessLikely(Skewed):
    def skew(self, slots):
        return np.where(slots // self.room == 2, 0.8, 1)


@fault("SAMPLE-uniform")
class OpenEpisodeAFifthLessLikely(Skewed):
    def skew(self, slots):
        return np.where(self.data["last"][self.shift(slots, self.reach(slots)[1])], 1, 0.8)


@fault("SAMPLE-replacement", "priority")
class OnlyTheTreeStratifies(Ring):
    def draw_by_priority(self, n):
        return self.tree.find((np.arange(n) + self.rng.random(n)) / n)


@fault("SAMPLE-replacement")
class NoReplacementOnceRoomy(Ring):
    def draw_uniformly(self, n):
        slots = self.drawable()
        return self.rng.choice(slots, n, replace=len(slots) < 4 * n)


@fault("SAMPLE-independent")
class EachAddReseedsFromTheCursor(Ring):
    def claim(self, env):
        self.rng = np.random.default_rng(self.head)
        return super().claim(env)


@fault("SAMPLE-independent", "clear", "seed")
class ClearReseeds(Ring):
    def clear(self):
        super().clear()
        self.rng = self.generator()
