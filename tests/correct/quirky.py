"""Small honest buffers with few features and harmless habits. None may be accused."""

import itertools
import random
from collections import deque

import numpy as np

from replayspec import Batch, Profile, Unsupported
from replayspec.spec.tree import map_tree, take
from tests.correct.ring import Ring
from tests.correct.sum_tree import SumTree

CORE = ("obs", "action", "reward", "next_obs", "terminated")


class TutorialDeque:
    """Only `add` and `sample`, no profile, and the `random` module."""

    def __init__(self, config, compute_reward=None):
        self.steps = deque(maxlen=config.capacity)

    def add(self, obs, action, reward, next_obs, terminated, truncated):
        self.steps.append([part[0].copy() for part in (obs, action, reward, next_obs, terminated)])

    def sample(self, n):
        columns = zip(*random.choices(self.steps, k=n), strict=True)
        return dict(zip(CORE, map(np.array, columns), strict=True))


class GlobalGenerator(Ring):
    profile = Profile(features={"multi_env", "len"})

    def fractions(self, n):
        return np.random.random(n)


class LooseTypes(Ring):
    """Rewards, discounts and weights in float64, flags as 0 and 1, and ids in 32 bits."""

    profile = Profile(features={"n_step", "priority", "episode_ids"})
    types = {
        **dict.fromkeys(("reward", "discount", "weight"), np.float64),
        **dict.fromkeys(("step_id", "episode_id", "t"), np.int32),
        "terminated": np.float32,
        "truncated": np.uint8,
    }

    def sample(self, n):
        rows = super().sample(n)
        return Batch(**rows | {name: rows[name].astype(kind) for name, kind in self.types.items()})


class PadsByMultiplying(Ring):
    """Masks its padding, which leaves -0.0 where the frame was negative."""

    profile = Profile(features={"stack", "sequences"}, pinned={"stack.pad": "zeros"})

    def padding(self, later):
        return later[-1] * np.zeros_like(later[-1])


class SortedBatches(Ring):
    """Reads its slots in order, as buffers on disk do."""

    profile = Profile(features={"multi_env", "priority", "hindsight", "sequences", "seed"})

    def draw(self, n):
        return np.sort(super().draw(n))


class ReadOnlyBatches(Ring):
    """Returns arrays that cannot be written to, as JAX does."""

    profile = Profile(features={"dict_obs", "extras", "clear"})

    def sample(self, n):
        def frozen(array):
            array.flags.writeable = False
            return array

        return map_tree(frozen, super().sample(n))


class SlotHandles(Ring):
    """Names steps by their slots, which breaks a SHOULD and nothing else."""

    profile = Profile(features={"multi_env", "priority", "n_step", "clear", "update", "save"})

    def write(self, slot, step):
        super().write(slot, {**step, "step_id": slot})


class SlotsWithoutPriorities(SlotHandles):
    """Nothing is ever updated by its slots, so it breaks no rule at all."""

    profile = Profile(features={"multi_env", "clear", "save"})


class PositionHandles(Ring):
    """Names steps by their places in one list, which an add to an earlier env shifts."""

    profile = Profile(features={"partial_add", "priority", "save"})

    def write(self, slot, step):
        super().write(slot, step)
        self.data["step_id"][self.kept()] = np.arange(len(self))


class HashedIds(Ring):
    """Ids from a counter that the process shares, spread over all 64 bits."""

    profile = Profile(features={"priority", "episodes", "sequences", "save", "seed"})
    serials = itertools.count(1)

    def scalars(self):
        return {**super().scalars(), "step_id": np.uint64}

    def new_step_id(self, env):
        return next(self.serials) * 0x9E3779B97F4A7C15 % 2**64

    def new_episode_id(self, env):
        return next(self.serials)

    def slot_of(self, id):
        return super().slot_of(np.uint64(id))


class Float32Tree(Ring):
    profile = Profile(features={"beta", "len"}, pinned={"priority.epsilon": 1e-4})

    class tree_type(SumTree):
        dtype = np.float32


class Stratified(Ring):
    profile = Profile(features={"multi_env", "priority", "seed"}, draws="stratified")

    def fractions(self, n):
        return (np.arange(n) + self.rng.random(n)) / n


class PriorityOnly(Ring):
    """Refuses uniform sampling, and returns no weights."""

    profile = Profile(features={"priority"}, weights=False, priority_updates="last_batch")

    def __init__(self, config, compute_reward=None):
        if config.priority is None:
            raise Unsupported("Priorities are always on.")
        super().__init__(config)

    def sample(self, n):
        rows = super().sample(n)
        self.last_batch = rows["step_id"].copy()
        return {name: rows[name] for name in (*CORE, "step_id")}

    def update_priorities(self, step_ids, values):
        super().update_priorities(self.last_batch, values)


class HindsightOnly(Ring):
    """Needs goals, waits for episodes to end, and relabels a fixed part of each batch."""

    profile = Profile(
        features={"multi_env", "hindsight"}, withheld={"open_episodes"}, relabelling="batch"
    )

    def __init__(self, config, compute_reward=None):
        if config.hindsight is None:
            raise Unsupported("Hindsight is always on.")
        super().__init__(config, compute_reward)

    def drawable(self):
        return np.concatenate([run for run in self.listed_runs() if self.data["last"][run[-1]]])

    def chosen_for_relabelling(self, slots):
        return np.arange(len(slots)) < int(self.config.hindsight.probability * len(slots))


class WholeStacksOnly(Ring):
    """Keeps no evicted frames, and so never draws a step whose stack would need one."""

    profile = Profile(
        features={"stack", "n_step"},
        pinned={"stack.pad": "zeros"},
        when={"stack": {"withheld": {"evicted_stacks"}}},
    )

    def drawable(self):
        slots = self.kept()
        needed = np.minimum(self.config.lookback, self.data["t"][slots])
        return slots[self.reach(slots)[0] >= needed]


class RoundsCapacityUp(Ring):
    profile = Profile(features={"partial_add", "update", "len"}, capacity_split="ceil")

    def room_per_env(self):
        return -(-self.config.capacity // self.config.num_envs)


class NewestFirstEpisodes(Ring):
    """Offers whole episodes, though its rows do not name them."""

    profile = Profile(features={"episodes", "stack", "cut", "clear"})

    def sample(self, n):
        rows = super().sample(n)
        return take({name: rows[name] for name in CORE}, np.arange(n))

    def episodes(self):
        return super().episodes()[::-1]


def ring_with(*features):
    name = "RingWith_" + "_".join(features)
    return type(name, (Ring,), {"profile": Profile(features=features)})


ODD_COMBINATIONS = [
    ring_with("sequences", "clear"),
    ring_with("update"),
    ring_with("update", "episodes"),
    ring_with("update", "goal_termination"),
    ring_with("save", "cut", "stack"),
    ring_with("beta", "sequences", "extras"),
]
