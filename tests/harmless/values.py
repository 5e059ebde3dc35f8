"""Designs whose rows look different from ours, and give the learner the same targets."""

import numpy as np

from tests.harmless.plain import Plain, ends_episode


class BlankAfterTermination(Plain):
    """Nothing bootstraps from a terminal observation, so zeros stand in for it."""

    def store(self, step, env):
        if self.is_final(step):
            step["next_obs"] = np.zeros_like(step["next_obs"])
        super().store(step, env)

    def is_final(self, step):
        return step["terminated"]


class BlankAfterTimeLimits(BlankAfterTermination):
    """A truncated step bootstraps from a blank frame."""

    def is_final(self, step):
        return ends_episode(step)


class AllFloat32(Plain):
    """Every column is float32, as the networks take it."""

    def store(self, step, env):
        super().store({name: value.astype(np.float32) for name, value in step.items()}, env)


class TimeLimitAsDone(AllFloat32):
    """A time limit is stored as a termination."""

    def store(self, step, env):
        super().store(step | {"terminated": step["terminated"] | step["truncated"]}, env)


class DiscountForFlag(Plain):
    """It stores a discount, as dm_env does. With gamma 0, every row reads as terminated."""

    def store(self, step, env):
        discount = np.float32(0 if step.pop("terminated") else self.config.gamma)
        super().store(step | {"discount": discount}, env)

    def sample(self, n):
        batch = super().sample(n)
        return batch | {"terminated": batch["discount"] == 0}


class DiscountedTwice(DiscountForFlag):
    """Gamma is applied when a step is stored, and again when it is drawn."""

    def sample(self, n):
        batch = super().sample(n)
        return batch | {"discount": batch["discount"] * self.config.gamma}


class ReusedBatch(Plain):
    """Each batch is written over the last one of its size, as into pinned memory."""

    def __init__(self, config):
        super().__init__(config)
        self.batches = {}

    def sample(self, n):
        fresh = super().sample(n)
        batch = self.batches.setdefault(n, fresh)
        for name in self.refilled(batch):
            batch[name][:] = fresh[name]
        return batch

    def refilled(self, batch):
        return batch.keys()


class StaleRewards(ReusedBatch):
    """A batch keeps the rewards of the first one of its size."""

    def refilled(self, batch):
        return batch.keys() - {"reward"}
