"""Faults in hindsight relabelling."""

import numpy as np

from tests.correct.ring import Ring
from tests.correct.ring_rows import where
from tests.faulty.fault import fault


@fault("HER-completes", "hindsight")
class HalfOverwrittenEpisodeRaises(Ring):
    def goal_runs(self, env):
        runs = self.runs(env)
        if runs and self.data["t"][runs[0][0]]:
            raise IndexError("The episode's first step is gone.")
        return runs


@fault("HER-relabels", "hindsight")
class RelabelsACopy(Ring):
    def relabel(self, slots):
        return self.rows(slots)


@fault("HER-relabels", "hindsight", "priority")
class PrioritizedRowsSkipRelabelling(Ring):
    def relabel(self, slots):
        return self.rows(slots) if self.config.priority else super().relabel(slots)


@fault("HER-same-episode", "hindsight")
class OffsetGoesNegativeAtTheWrap(Ring):
    def offsets(self, slots, low, high):
        distance = self.shift(slots, high) - slots
        backwards = np.round(self.rng.random(len(slots)) * distance).astype(np.int64)
        return np.where(distance < 0, backwards, super().offsets(slots, low, high))


@fault("HER-same-episode", "hindsight")
class GoalsCrossTruncation(Ring):
    def goal_runs(self, env):
        slots = self.kept_in(env)
        ends = self.data["last"] & (self.data["terminated"] | ~self.data["truncated"])
        return np.split(slots, np.flatnonzero(ends[slots]) + 1)


@fault("HER-same-episode", "hindsight")
class OpenEpisodeRunsOnIntoTheOldest(Ring):
    def goal_runs(self, env):
        runs = self.runs(env)
        if self.size[env] == self.room and env in self.open and len(runs) > 1:
            return [np.concatenate([runs[-1], runs[0]]), *runs[:-1]]
        return runs


@fault("HER-same-episode", "hindsight", "multi_env")
class ThirdEnvTakesFirstEnvsGoals(Ring):
    def goals_at(self, slots):
        moved = (slots // self.room == 2) & (slots % self.room < self.size[0])
        return super().goals_at(np.where(moved, slots % self.room, slots))


@fault("HER-future", "hindsight")
class FutureMeansAnyStep(Ring):
    def offsets(self, slots, low, high):
        future = self.config.hindsight.strategy == "future"
        return super().offsets(slots, -self.reach(slots)[0] if future else low, high)


@fault("HER-future", "hindsight")
class WrappedEpisodeGivesPastGoals(Ring):
    def goal_slots(self, slots):
        goals = super().goal_slots(slots)
        first = self.shift(slots, -self.reach(slots)[0])
        return np.where(
            (goals < slots) & (self.config.hindsight.strategy == "future"), first, goals
        )


@fault("HER-final", "hindsight")
class GoalsReadBeforeTheStep(Ring):
    def goals_at(self, slots):
        return self.data["obs"]["achieved_goal"][slots]


@fault("HER-final", "hindsight")
class FinalStepCachedWhileOpen(Ring):
    def goal_slots(self, slots):
        goals = super().goal_slots(slots)
        if self.config.hindsight.strategy != "final":
            return goals
        cache = vars(self).setdefault("cache", {})
        ids, first, rows = np.unique(self.read("step_id", slots), True, True)
        return np.array([*map(cache.setdefault, ids, goals[first])])[rows]


@fault("HER-kept-goal", "hindsight")
class FirstFrameOfferedAsAGoal(Ring):
    def goals_at(self, slots):
        early = (self.rng.random(len(slots)) < 0.3) & self.data["first"][slots]
        early &= self.config.hindsight.strategy == "episode"
        return where(early, self.data["obs"]["achieved_goal"][slots], super().goals_at(slots))


@fault("HER-both-observations", "hindsight")
class NextObsKeepsItsGoal(Ring):
    def replace_goals(self, rows, goals, relabelled):
        super().replace_goals(rows, goals, relabelled, parts=["obs"])


@fault("HER-reward", "hindsight")
class RewardArgumentsSwapped(Ring):
    def new_rewards(self, window, goals):
        return self.over_window(lambda a, g: self.compute_reward(g, a), window, goals)


@fault("HER-reward", "hindsight")
class RewardFromTheGoalBeforeTheStep(Ring):
    def achieved(self, slots):
        return self.data["obs"]["achieved_goal"][slots]


@fault("HER-reward", "hindsight", "n_step")
class OnlyTheFirstRewardIsRecomputed(Ring):
    def new_rewards(self, window, goals):
        rewards = super().new_rewards(window, goals)
        rewards[:, 1:] = self.read("reward", window[:, 1:])
        return rewards


@fault("HER-flags", "hindsight")
class RelabellingClearsTerminated(Ring):
    def new_ends(self, window, goals, relabelled, ended, lengths):
        return super().new_ends(window, goals, relabelled, ended & ~relabelled[:, None], lengths)


@fault("HER-termination", "goal_termination")
class KeepsTheStoredFlag(Ring):
    def new_ends(self, window, goals, relabelled, ended, lengths):
        return ended, lengths


@fault("HER-termination", "goal_termination")
class StoredTerminationSurvivesFailure(Ring):
    def new_ends(self, window, goals, relabelled, ended, lengths):
        success, lengths = super().new_ends(window, goals, relabelled, ended, lengths)
        return success | ended, lengths


@fault("HER-termination", "goal_termination", "n_step")
class WindowRunsOnPastSuccess(Ring):
    def new_ends(self, window, goals, relabelled, ended, lengths):
        return super().new_ends(window, goals, relabelled, ended, lengths)[0], lengths


@fault("HER-originals", "hindsight")
class RecomputesEveryReward(Ring):
    def rows(self, slots, goals=None, relabelled=None):
        if goals is None:
            return super().rows(slots)
        goals = where(relabelled, goals, self.data["obs"]["desired_goal"][slots])
        rows = super().rows(slots, goals, relabelled)
        return {**rows, "reward": super().rows(slots, goals, relabelled | True)["reward"]}


@fault("HER-originals", "hindsight")
class NewRewardsWrittenToStorage(Ring):
    def rows(self, slots, goals=None, relabelled=None):
        rows = super().rows(slots, goals, relabelled)
        if goals is not None:
            self.data["reward"][slots[relabelled]] = rows["reward"][relabelled]
        return rows


@fault("HER-share", "hindsight")
class ShareInverted(Ring):
    def chosen_for_relabelling(self, slots):
        return ~super().chosen_for_relabelling(slots)


@fault("HER-share", "hindsight")
class LastStepsNeverRelabelled(Ring):
    def chosen_for_relabelling(self, slots):
        return super().chosen_for_relabelling(slots) & ~self.data["last"][slots]


@fault("HER-share", "hindsight")
class OpenEpisodesNeverRelabelled(Ring):
    def chosen_for_relabelling(self, slots):
        ended = self.data["last"][self.shift(slots, self.reach(slots)[1])]
        return super().chosen_for_relabelling(slots) & ended


@fault("HER-relabels", "hindsight")
class RelabelsOnlyAmongSeveralEpisodes(Ring):
    def chosen_for_relabelling(self, slots):
        several = len(set(self.read("episode_id", slots))) > 1
        return super().chosen_for_relabelling(slots) & several


@fault("HER-goal-choice", "hindsight")
class FutureSkipsTheOwnStep(Ring):
    def offsets(self, slots, low, high):
        return super().offsets(slots, np.where(low == 0, np.minimum(1, high), low), high)


@fault("HER-goal-choice", "hindsight")
class RoundingHalvesBothEnds(Ring):
    def offsets(self, slots, low, high):
        return np.round(self.rng.uniform(low, high)).astype(np.int64)


@fault("HER-goal-choice", "hindsight")
class EpisodeMeansFuture(Ring):
    def offsets(self, slots, low, high):
        return super().offsets(slots, np.maximum(low, 0), high)


@fault("HER-goal-choice", "hindsight")
class FutureGoalsStopAtTheArraysEnd(Ring):
    def offsets(self, slots, low, high):
        if self.config.hindsight.strategy == "future":
            high = np.minimum(high, self.room - 1 - slots % self.room)
        return super().offsets(slots, low, high)


@fault("HER-independent", "hindsight")
class OneCoinForTheBatch(Ring):
    def chosen_for_relabelling(self, slots):
        return np.repeat(super().chosen_for_relabelling(slots[:1]), len(slots))


@fault("HER-independent", "hindsight")
class OneFractionForAllGoals(Ring):
    def offsets(self, slots, low, high):
        return low + (self.rng.random() * (high - low + 1)).astype(np.int64)


@fault("HER-same-episode", "hindsight")
class WrappedEpisodeEndsWhereTheOldestDoes(Ring):
    def goal_slots(self, slots):
        goals = super().goal_slots(slots)
        stale = (goals < slots) & (self.config.hindsight.strategy == "final")
        return np.where(stale, self.oldest(slots // self.room), goals)


@fault("HER-share", "hindsight")
class ProbabilityZeroMeansTheDefault(Ring):
    def chosen_for_relabelling(self, slots):
        return self.rng.random(len(slots)) < (self.config.hindsight.probability or 0.8)


@fault("HER-share", "hindsight")
class AlwaysLeavesSomeRowsAlone(Ring):
    def chosen_for_relabelling(self, slots):
        return self.rng.random(len(slots)) < min(self.config.hindsight.probability, 0.9)


@fault("HER-share", "hindsight")
class ShareAFifthTooLow(Ring):
    def chosen_for_relabelling(self, slots):
        return super().chosen_for_relabelling(slots) & (self.rng.random(len(slots)) < 0.8)


@fault("HER-goal-choice", "hindsight")
class GoalsAtMostFiftyStepsAway(Ring):
    def offsets(self, slots, low, high):
        future = self.config.hindsight.strategy == "future"
        return super().offsets(slots, low, np.minimum(high, 50) if future else high)


@fault("HER-goal-choice", "hindsight")
class LastGoalAFifthLessLikely(Ring):
    def offsets(self, slots, low, high):
        offsets = super().offsets(slots, low, high)
        again = (offsets == high) & (self.rng.random(len(slots)) < 0.2)
        return np.where(again, super().offsets(slots, low, np.maximum(low, high - 1)), offsets)


@fault("HER-termination", "goal_termination")
class SuccessByEquality(Ring):
    def over_window(self, function, window, goals):
        if function is self.compute_terminated:
            return super().over_window(lambda a, b: (a == b).all(axis=-1), window, goals)
        return super().over_window(function, window, goals)


@fault("HER-reward", "hindsight")
class RewardsInTheGoalsDtype(Ring):
    def new_rewards(self, window, goals):
        return super().new_rewards(window, goals).astype(goals.dtype)
