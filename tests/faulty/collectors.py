"""Faults in what a collector stores."""

import numpy as np

from replayspec.spec.tree import take
from tests.conformance.collect.plain_collector import PlainCollector
from tests.conformance.collect.thrifty_collector import ThriftyCollector
from tests.faulty.fault import fault


@fault("COLLECT-completes", "vector_disabled")
class TrustsEveryVectorEnvToReset(PlainCollector):
    def restart(self, env, after):
        if not self.mode:
            super().restart(env, after)


@fault("COLLECT-completes", "vector_next_step", "collect_stacked_envs")
class ReadsAnAttributeThatWrappersHide(PlainCollector):
    def check_backend(self):
        self.mode = self.mode and self.env.autoreset_mode.value


@fault("COLLECT-every-step", "collector")
class DropsTheTruncatedStep(PlainCollector):
    def store(self, env, row):
        if not row["truncated"]:
            super().store(env, row)


@fault("COLLECT-no-reset-rows", "vector_next_step")
class StoresResetOnlyRows(PlainCollector):
    def only_reset(self, env, first):
        row = {"obs": self.obs[env], "action": 0, "reward": 0, "next_obs": first}
        self.store(env, {**row, "terminated": False, "truncated": False})
        super().only_reset(env, first)


@fault("COLLECT-obs", "collector")
class KeepsTheFinalObsAfterAReset(PlainCollector):
    def begin(self, env, first):
        super().begin(env, self.obs[env])


@fault("COLLECT-final-obs", "vector_same_step")
class StoresTheResetObsAsFinal(PlainCollector):
    def outcome(self, env, after, info, done):
        return after, super().outcome(env, after, info, done)[1]


@fault("COLLECT-final-obs", "collector")
class EpisodesAreOneObservationShort(PlainCollector):
    def outcome(self, env, after, info, done):
        return self.obs[env] if done else after, info


@fault("COLLECT-action", "collect_noise")
class StoresTheActionBeforeNoise(PlainCollector):
    def store(self, env, row):
        super().store(env, {**row, "action": row["action"] % 500})


@fault("COLLECT-reward", "collector")
class CastsRewardsToIntegers(PlainCollector):
    def store(self, env, row):
        super().store(env, {**row, "reward": int(row["reward"])})


@fault("COLLECT-flags", "collector")
class MergesTheFlags(PlainCollector):
    def store(self, env, row):
        super().store(env, {**row, "terminated": row["terminated"] or row["truncated"]})


@fault("COLLECT-copies", "vector_same_step")
class HoldsTheEnvsArray(PlainCollector):
    def split(self, obs):
        return list(obs) if self.mode else [obs]


@fault("COLLECT-policy", "collector")
class ActsOnThePreviousObs(PlainCollector):
    def seen(self, env):
        return self.history[env][-2:][0]


@fault("COLLECT-noise", "collect_noise")
class DropsTheNoise(PlainCollector):
    def act(self, random):
        self.noise = None
        return super().act(random)


@fault("COLLECT-random", "collect_random")
class IgnoresRandom(PlainCollector):
    def act(self, random):
        return super().act(False)


@fault("COLLECT-random", "collect_random")
class RepeatsOneRandomDraw(PlainCollector):
    def act(self, random):
        self.env.action_space.seed(0)
        return super().act(random)


@fault("COLLECT-random", "collect_random", "vector_same_step")
class GivesEveryEnvTheSameDraw(PlainCollector):
    def act(self, random):
        actions, extras = super().act(random)
        return np.full_like(actions, actions[0]) if random else actions, extras


@fault("COLLECT-extras", "collect_extras")
class ExtrasLagByAStep(PlainCollector):
    def step(self, actions, extras):
        earlier, self.extras = getattr(self, "extras", extras), extras
        super().step(actions, earlier)


@fault("COLLECT-infos", "vector_same_step", "collect_infos")
class StoresTheResetsInfo(PlainCollector):
    def outcome(self, env, after, info, done):
        return super().outcome(env, after, info, done)[0], info


@fault("COLLECT-infos", "vector_next_step", "collect_infos", "collect_dicts")
class StoresTheMasksOfANestedInfo(PlainCollector):
    def info(self, value, env):
        return take(value, env) if self.mode else value


@fault("COLLECT-stacks", "collect_stacks")
class StacksSurviveAReset(PlainCollector):
    def begin(self, env, first):
        earlier = self.history[env]
        super().begin(env, first)
        self.history[env] = [*earlier, first]


@fault("COLLECT-stacked-env", "collect_stacked_envs")
class StoresTheOldestFrame(PlainCollector):
    def frame(self, obs):
        return take(obs, 0) if self.is_stack(obs) else obs


@fault("COLLECT-stacked-env", "collect_stacked_envs", "vector_same_step")
class NeedsTheFinalObsMask(PlainCollector):
    def outcome(self, env, after, info, done):
        marked = info.get("_final_obs", np.zeros(len(self.envs), bool))[env]
        return super().outcome(env, after, info, marked)


@fault("COLLECT-declared-features", "collect_backends")
class NeverReadsTheProfile(PlainCollector):
    def check_backend(self):
        pass


@fault("COLLECT-declared-features", "collect_backends", "vector_next_step")
class LeavesEnvsOutOfAnyBuffer(PlainCollector):
    def check_backend(self):
        if self.mode != "NextStep":
            super().check_backend()


@fault("COLLECT-declared-features", "collect_backends", "collect_infos")
class GivesInfosToAnyBuffer(PlainCollector):
    def check_backend(self):
        if not self.info_keys:
            super().check_backend()


@fault("COLLECT-declared-features", "collect_backends", "vector_same_step")
class GivesSeveralEnvsToAnyBuffer(ThriftyCollector):
    taken_for_granted = ("multi_env",)


@fault("COLLECT-declared-features", "collect_backends")
class CutsInAnyBuffer(ThriftyCollector):
    taken_for_granted = ("cut",)


@fault("COLLECT-declared-features", "collect_backends", "collect_resets")
class ClearsAnyBuffer(ThriftyCollector):
    taken_for_granted = ("clear",)
