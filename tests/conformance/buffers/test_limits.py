"""A backend with limits is met where it is, and is judged no less for it."""

import numpy as np
import pytest

from replayspec.spec.fields import Field
from tests.conformance import toys
from tests.conformance.chameleon import behaving
from tests.conformance.support import assert_harmless, only_harm, quick, summary
from tests.conformance.toys import Toy, toy

SCREEN = Field(shape=(1, 12, 12), dtype="uint8")
BUTTON = Field(shape=(), dtype="int32")


class OneScreen(Toy):
    def store(self, step):
        assert (step["obs"].shape, step["obs"].dtype) == (SCREEN.shape, np.uint8)
        super().store(step)


class OneButton(Toy):
    def store(self, step):
        assert (step["action"].shape, step["action"].dtype) == ((), np.int32)
        super().store(step)


class OneBatchSize(Toy):
    def draw(self, n):
        return super().draw(24)


class OneEpisodeLength(Toy):
    def store(self, step):
        assert (step["terminated"] or step["truncated"]) == (self.added % 5 == 4)
        super().store(step)


class Roomy(Toy):
    def store(self, step):
        assert self.config.capacity >= 40
        super().store(step)


class WarmsUp(Toy):
    def draw(self, n):
        assert len(self.rows) >= 24
        return super().draw(n)


LIMITED = {
    "obs": toy(OneScreen, pinned={"obs": SCREEN}),
    "action": toy(OneButton, pinned={"action": BUTTON}),
    "batch_size": toy(OneBatchSize, pinned={"batch_size": 24}),
    "episode_length": toy(OneEpisodeLength, pinned={"episode_length": 5}),
    "min_capacity": toy(Roomy, min_capacity=40),
    "min_steps": toy(WarmsUp, min_steps=24),
    "eviction": toy(toys.EvictsAtRandom, eviction="any"),
}


@pytest.mark.parametrize("limit", LIMITED)
def test_a_declared_limit_passes_strictly(limit):
    assert_harmless(quick(LIMITED[limit], strict=True), "STORE-final-obs")


@pytest.mark.parametrize(
    ("limit", "fault"),
    [
        *((limit, toys.StaleRewards) for limit in LIMITED),
        *((limit, toys.DropsTerminalSteps) for limit in ("batch_size", "eviction")),
    ],
)
def test_a_declared_limit_hides_no_fault(limit, fault):
    only_harm(quick(toy(fault, LIMITED[limit])))


@pytest.mark.parametrize("pins", [{"sequence_length": 3, "burn_in": 1}, {"burn_in": 0}], ids=str)
def test_a_pinned_sequence_passes_and_hides_no_fault(pins):
    class Pinned(behaving({}, "sequences", pins=pins)):
        def sample_sequences(self, n, length, burn_in=0):
            assert pins.items() <= {"sequence_length": length, "burn_in": burn_in}.items()
            return super().sample_sequences(n, length, burn_in)

    class MasksNothing(Pinned):
        def sample_sequences(self, n, length, burn_in=0):
            rows = super().sample_sequences(n, length, burn_in)
            return rows | {"mask": np.ones_like(rows["mask"])}

    assert_harmless(quick(Pinned, strict=True), "SEQUENCE-consecutive", "SEQUENCE-rows")
    report = quick(MasksNothing)
    assert only_harm(report).rules[0].startswith("SEQUENCE"), summary(report)


def test_a_discrete_action_fits_int32():
    class Narrow(Toy):
        def store(self, step):
            super().store(step | {"action": step["action"].astype(np.int32)})

    assert_harmless(
        quick(toy(Narrow, pinned={"action": Field(shape=(), dtype="int64")})), "STORE-exact-values"
    )
