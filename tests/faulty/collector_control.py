"""Faults in how a collector counts, resets and closes, and in reading a config from an env."""

import numpy as np

from replayspec import BufferConfig
from replayspec.spec.tree import map_tree
from tests.conformance.collect.plain_collector import PlainCollector
from tests.faulty.fault import fault

EPISODES = "collect_episodes", "vector_same_step"


@fault("COLLECT-n-step", "vector_next_step")
class CountsResetOnlyStepsTowardsTheGoal(PlainCollector):
    def collect(self, **arguments):
        self.idle = 0
        return super().collect(**arguments)

    def only_reset(self, env, first):
        self.idle += 1
        super().only_reset(env, first)

    def goes_on(self, n_step, n_episode):
        return self.steps + self.idle < n_step


@fault("COLLECT-step-count", "vector_disabled")
class ReportsTheStepsAskedFor(PlainCollector):
    def collect(self, **arguments):
        return {**super().collect(**arguments), "n_steps": arguments["n_step"]}


@fault("COLLECT-episode-count", "collector")
class MissesTruncatedEpisodes(PlainCollector):
    def finish(self, env, truncated):
        super().finish(env, truncated)
        if truncated:
            self.episodes.pop()


@fault("COLLECT-returns", "collector")
class ReturnsSurviveAReset(PlainCollector):
    def forget_rewards(self):
        if not hasattr(self, "rewards"):
            super().forget_rewards()


@fault("COLLECT-returns", "vector_next_step")
class LengthsCountTheResetOnlyStep(PlainCollector):
    def only_reset(self, env, first):
        self.rewards[env].append(0)
        super().only_reset(env, first)


@fault("COLLECT-returns-across-calls", "collector")
class ReturnsAreLocalToACall(PlainCollector):
    def collect(self, **arguments):
        self.forget_rewards()
        return super().collect(**arguments)


@fault("COLLECT-returns-after-clear", "collect_resets")
class ClearingForgetsRunningReturns(PlainCollector):
    def reset_buffer(self):
        self.forget_rewards()
        super().reset_buffer()


@fault("COLLECT-n-episode", *EPISODES)
class RoundsEachShareUp(PlainCollector):
    def collect(self, n_episode=None, **arguments):
        rounded = n_episode and -(-n_episode // len(self.envs)) * len(self.envs)
        return super().collect(n_episode=rounded, **arguments)


@fault("COLLECT-fresh-episodes", "collect_episodes")
class CountsTheEpisodeUnderWay(PlainCollector):
    def counts(self, env):
        return self.quota[env] > 0


@fault("COLLECT-unbiased", *EPISODES)
class TakesTheFirstToEnd(PlainCollector):
    def counts(self, env):
        return len(self.episodes) < self.n_episode and not self.old[env]


@fault("COLLECT-unbiased", *EPISODES)
class GivesTheOddEpisodeToTheFastest(PlainCollector):
    def counts(self, env):
        share, rest = divmod(self.n_episode, len(self.envs))
        got = [(self.n_episode + each) // len(self.envs) - self.quota[each] for each in self.envs]
        spare = rest - sum(count > share for count in got)
        return not self.old[env] and got[env] < share + (spare > 0)


@fault("COLLECT-summaries", "collector")
class ReportsTheVariance(PlainCollector):
    def report(self):
        report = super().report()
        return {**report, "std_return": np.var(report["returns"] or 0)}


@fault("COLLECT-totals", "collect_resets")
class ClearingEmptiesTheTotals(PlainCollector):
    def reset_buffer(self):
        self.reset_stats()
        super().reset_buffer()


@fault("COLLECT-no-unasked-reset", "collect_episodes")
class ResetsAfterCollectingEpisodes(PlainCollector):
    def report(self):
        if self.n_episode:
            self.reset_env()
        return super().report()


@fault("COLLECT-no-unasked-reset", "collector")
class ConstructorResetsTheEnv(PlainCollector):
    def check_backend(self):
        self.env.reset()


@fault("COLLECT-keeps-buffer", "collector")
class ResetBeforeCollectClearsTheBuffer(PlainCollector):
    def collect(self, **arguments):
        if "reset_before_collect" in arguments:
            self.reset_buffer()
        return super().collect(**arguments)


@fault("COLLECT-needs-reset", "collector")
class ResetsOnFirstUse(PlainCollector):
    def check_state(self):
        if self.obs is None:
            self.reset_env()


@fault("COLLECT-needs-reset", "collector")
class TripsOverMissingState(PlainCollector):
    def check_state(self):
        pass


@fault("COLLECT-reset-env", "collector")
class ResetsOnlyOnce(PlainCollector):
    def reset_env(self):
        if self.obs is None:
            super().reset_env()


@fault("COLLECT-reset-closes", "collector")
class ResetLeavesTheEpisodeOpen(PlainCollector):
    def cut(self):
        pass


@fault("COLLECT-episode-continues", "collector")
class EveryCallClosesEpisodes(PlainCollector):
    def report(self):
        self.cut()
        return super().report()


@fault("COLLECT-reset-buffer", "collect_resets")
class ResetLeavesTheBufferOut(PlainCollector):
    def reset(self):
        self.reset_env()
        self.reset_stats()


@fault("COLLECT-close", "collect_close")
class CloseOnlySetsAFlag(PlainCollector):
    def close(self):
        self.closed = True


@fault("COLLECT-after-close", "collect_close")
class ForgetsThatItIsClosed(PlainCollector):
    def close(self):
        self.env.close()


@fault("COLLECT-config-spaces", "from_env")
class ActionsAreAlwaysFloat32(PlainCollector):
    @staticmethod
    def from_env(env, capacity):
        config = BufferConfig.from_env(env, capacity)
        floats = map_tree(lambda field: {"shape": field.shape, "dtype": "float32"}, config.action)
        return config.replace(action=floats)


@fault("COLLECT-config-spaces", "from_env")
class GivesADiscreteActionAnAxis(PlainCollector):
    @staticmethod
    def from_env(env, capacity):
        config = BufferConfig.from_env(env, capacity)
        is_scalar = getattr(config.action, "shape", None) == ()
        return config.replace(action={"shape": [1], "dtype": "int64"}) if is_scalar else config


@fault("COLLECT-config-refuses", "from_env")
class GuessesALayout(PlainCollector):
    @staticmethod
    def from_env(env, capacity):
        try:
            return BufferConfig.from_env(env, capacity)
        except ValueError:
            return BufferConfig.from_env(env, capacity, obs={"shape": [], "dtype": "float32"})


@fault("COLLECT-config-autoreset", "from_env")
class IgnoresTheAutoresetMode(PlainCollector):
    @staticmethod
    def from_env(env, capacity):
        return BufferConfig.from_env(env, capacity, autoreset=None)
