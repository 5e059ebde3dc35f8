"""Faults in what is kept."""

import numpy as np

from replayspec.spec.tree import map_tree
from tests.correct.ring import Ring
from tests.correct.ring_rows import where
from tests.correct.write_time import WriteTimeNStep
from tests.faulty.fault import fault


@fault("STORE-completes")
class WrapsOneSlotLate(Ring):
    def claim(self, env):
        if self.steps_made == self.slots + 1:
            return self.slots
        return super().claim(env)


@fault("STORE-completes")
class SecondLapOutOfBounds(Ring):
    """Subtracts the capacity once where it should take the remainder."""

    def claim(self, env):
        return super().claim(env) + self.slots * (self.steps_made > 2 * self.slots)


@fault("STORE-completes", "cut")
class CutNeedsAnOpenEpisode(Ring):
    def end_episodes(self, envs=None):
        for env in self.listed(envs):
            self.open[env]["first"] = False
            self.close(env)


@fault("STORE-real-rows")
class DrawsUpToCapacity(Ring):
    def drawable(self):
        return np.arange(self.slots)


@fault("STORE-real-rows", "partial_add")
class AssumesEnvsAreEquallyFull(Ring):
    def drawable(self):
        slots = np.arange(self.slots)
        return slots[slots % self.room < self.size.max()]


@fault("STORE-real-rows")
class StoresTheFinalFrameAsAStep(Ring):
    def append(self, env, step):
        super().append(env, step)
        if step["terminated"]:
            blank = {name: map_tree(np.zeros_like, step[name]) for name in ("action", "reward")}
            super().append(env, {**step, **blank, "obs": step["next_obs"]})


@fault("STORE-aligned")
class RewardOfThePreviousSlot(Ring):
    def read(self, name, slots):
        late = name == "reward" and self.has_previous(slots)
        return super().read(name, self.shift(slots, -1 * late))


@fault("STORE-aligned", "multi_env")
class ThirdEnvGetsFirstEnvsAction(Ring):
    def append(self, env, step):
        if env == 2 and self.size[0]:
            step["action"] = self.read("action", self.newest(0))
        super().append(env, step)


@fault("STORE-aligned")
class ActionNotRewrittenAtTheWrap(Ring):
    def write(self, slot, step):
        if slot == 0 and self.data["step_id"][0]:
            del step["action"]
        super().write(slot, step)


@fault("STORE-precision")
class PassesThroughFloat32(Ring):
    def write(self, slot, step):
        for name in ("obs", "next_obs", "action"):
            step[name] = map_tree(lambda value: value.astype(np.float32), step[name])
        super().write(slot, step)


@fault("STORE-precision")
class IntegersPassThroughFloat64(Ring):
    def write(self, slot, step):
        for name in ("obs", "next_obs"):
            step[name] = map_tree(lambda value: value.astype(np.float64), step[name])
        super().write(slot, step)


@fault("STORE-exact-values")
class HalfPrecisionRewards(Ring):
    def scalars(self):
        return {**super().scalars(), "reward": np.float16}


@fault("STORE-exact-values")
class ClipsNegativeRewards(Ring):
    def write(self, slot, step):
        super().write(slot, {**step, "reward": max(step["reward"], 0)})


@fault("STORE-exact-values")
class ClipsActions(Ring):
    def write(self, slot, step):
        def clipped(action):
            return np.clip(action, -1, 1) if action.dtype.kind == "f" else action

        super().write(slot, {**step, "action": map_tree(clipped, step["action"])})


@fault("STORE-exact-values")
class FlattensInFortranOrder(Ring):
    def write(self, slot, step):
        for name in ("obs", "next_obs"):
            step[name] = map_tree(lambda frame: frame.T.reshape(frame.shape), step[name])
        super().write(slot, step)


@fault("STORE-dtypes")
class WidensImages(Ring):
    def column(self, field):
        column = super().column(field)
        return column.astype(np.float32) if field.dtype == "uint8" else column


@fault("STORE-dtypes", "dict_obs")
class WidensBooleans(Ring):
    def column(self, field):
        column = super().column(field)
        return column.astype(np.uint8) if field.dtype == "bool" else column


@fault("STORE-dtypes", "extras")
class WidensExtras(Ring):
    def read(self, name, slots):
        values = super().read(name, slots)
        if name != "extras":
            return values
        return map_tree(lambda v: v.astype(np.float64) if v.dtype.kind == "f" else v, values)


class FramesStoredOnce(Ring):
    """Reads `next_obs` from the next slot wherever `reads_next_slot` says."""

    def observe_next(self, slots, last):
        shared = self.reads_next_slot(last)
        following, own = self.observe(self.shift(last, 1)), super().observe_next(slots, last)
        return map_tree(lambda a, b: where(shared, a, b), following, own)


@fault("STORE-next-obs")
class NewestStepReadsPastTheHead(FramesStoredOnce):
    def reads_next_slot(self, slots):
        return ~self.data["last"][slots]


@fault("STORE-next-obs")
class NewestStepReadsTheOldestWhenFull(FramesStoredOnce):
    def reads_next_slot(self, slots):
        return ~self.data["last"][slots] & (self.size[slots // self.room] == self.room)


@fault("STORE-final-obs")
class ResetOverwritesFinalFrame(FramesStoredOnce):
    def reads_next_slot(self, slots):
        return slots != self.newest(slots // self.room)


@fault("STORE-final-obs")
class FinalFrameKeptAtTerminationOnly(FramesStoredOnce):
    def reads_next_slot(self, slots):
        return self.data["truncated"][slots] & (slots != self.newest(slots // self.room))


@fault("STORE-flags")
class MergesFlagsIntoDone(Ring):
    def write(self, slot, step):
        super().write(slot, {**step, "terminated": self.ends_episode(step)})


@fault("STORE-flags")
class TruncationHidesTermination(Ring):
    def write(self, slot, step):
        super().write(slot, {**step, "terminated": step["terminated"] and not step["truncated"]})


@fault("STORE-flags")
class SlotKeepsItsOldFlag(Ring):
    def write(self, slot, step):
        stale = self.data["truncated"][slot]
        super().write(slot, {**step, "truncated": step["truncated"] or stale})


@fault("STORE-discount")
class BothFlagsBootstrap(Ring):
    def discount(self, lengths, terminated, last):
        return super().discount(lengths, terminated & ~self.data["truncated"][last], last)


@fault("STORE-extras", "extras")
class ExtrasWrittenOnFirstLapOnly(Ring):
    def write(self, slot, step):
        if self.data["step_id"][slot]:
            del step["extras"]
        super().write(slot, step)


@fault("STORE-precision", "extras")
class ExtrasPassThroughFloat64(Ring):
    def write(self, slot, step):
        extras = map_tree(lambda value: np.asarray(value, np.float64), step["extras"])
        super().write(slot, {**step, "extras": extras})


@fault("STORE-extras", "extras", "n_step")
class ExtrasFromTheWindowsEnd(Ring):
    def rows(self, slots, *goals):
        extras = self.read("extras", self.window(slots)[:, -1])
        return {**super().rows(slots, *goals), "extras": extras}


@fault("STORE-capacity")
class KeepsOneStepTooMany(Ring):
    def room_per_env(self):
        return self.config.env_capacity + 1


@fault("STORE-capacity", "multi_env")
class RoundsCapacityUpUndeclared(Ring):
    def room_per_env(self):
        return -(-self.config.capacity // self.config.num_envs)


@fault("STORE-eviction")
class WrapsToSlotOne(Ring):
    def claim(self, env):
        if self.size[env] == self.room > 1 and self.head[env] == 0:
            self.head[env] = 1
        return super().claim(env)


@fault("STORE-len", "len")
class ExactlyFullLooksEmpty(Ring):
    def __len__(self):
        return int((self.size * (self.head > 0)).sum())


@fault("STORE-len", "len", "partial_add")
class LengthFromFirstEnv(Ring):
    def __len__(self):
        return int(self.size[0]) * self.config.num_envs


@fault("STORE-step-id", "multi_env")
class StepIdsCountedPerEnv(Ring):
    def new_step_id(self, env):
        return int(self.data["step_id"][self.newest(env)]) + 1


@fault("STORE-clear", "clear")
class ClearKeepsTheSizeOnceFull(Ring):
    def clear(self):
        full = self.size == self.room
        super().clear()
        self.size[full] = self.room


@fault("STORE-clear", "clear", "multi_env")
class ClearsFirstEnvOnly(Ring):
    def clear(self):
        self.head[0] = self.size[0] = 0


@fault("STORE-clear", "clear", "priority")
class ClearKeepsTheTree(Ring):
    def clear_priorities(self):
        pass


@fault("STORE-copies-input")
class KeepsItsArguments(WriteTimeNStep):
    def own(self, steps):
        return steps


@fault("STORE-copies-input", "extras")
class KeepsItsExtras(WriteTimeNStep):
    def own(self, steps):
        return {**super().own(steps), "extras": steps["extras"]}


@fault("STORE-arguments-intact", "priority")
class TakesAbsoluteValuesInPlace(Ring):
    def priorities(self, values):
        return super().priorities(np.abs(values, out=values))


@fault("STORE-arguments-intact", "priority")
class TurnsIdsIntoSlotsInPlace(Ring):
    def update_priorities(self, step_ids, values):
        super().update_priorities(step_ids, values)
        step_ids %= self.slots + 1


@fault("STORE-arguments-intact")
class MergesFlagsInPlace(Ring):
    def add(self, obs, action, reward, next_obs, terminated, truncated, **more):
        super().add(obs, action, reward, next_obs, terminated, truncated, **more)
        terminated |= truncated


@fault("STORE-exact-values")
class FlattensInMemoryOrder(Ring):
    def add(self, obs, **step):
        super().add(map_tree(lambda leaf: leaf.ravel("K").reshape(leaf.shape), obs), **step)


@fault("STORE-exact-values", "dict_obs")
class MatchesKeysByPosition(Ring):
    def add(self, obs, **step):
        if isinstance(obs, dict) and len({repr(part) for part in self.config.obs.values()}) == 1:
            obs = dict(zip(self.config.obs, obs.values(), strict=True))
        super().add(obs, **step)
