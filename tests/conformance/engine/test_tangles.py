"""Buffers with several habits or faults, of which none may be taken for another."""

import numpy as np
import pytest

from replayspec import Profile, check
from replayspec.conformance.buffers import subject
from replayspec.conformance.buffers.plan import campaigns
from tests.harmless.draws import StratifiedSlots
from tests.harmless.keeping import WriteTimeWindows
from tests.harmless.plain import Plain, ends_episode


@pytest.fixture
def run(monkeypatch):
    """A quick run of the campaigns with these names alone."""

    def run(backend, *names):
        def chosen(scope):
            return [campaign for campaign in campaigns(scope) if campaign.name in names]

        monkeypatch.setattr(subject, "campaigns", chosen)
        return check(backend, effort="quick")

    return run


def harms(report):
    return [cause for cause in report.causes if cause.level == "MUST"]


class Saves:
    def save(self, path):
        np.save(path.with_suffix(".npy"), np.array(self))

    @classmethod
    def load(cls, path, compute_reward=None):
        loaded = np.load(path.with_suffix(".npy"), allow_pickle=True).item()
        loaded.after_load()
        return loaded


class OneStepLate(StratifiedSlots):
    """A step is stored, and gets its priority, when the next one comes."""

    waiting = None

    def store(self, step, env):
        if self.waiting:
            super().store(self.waiting, env)
        self.waiting = step


class ForgetsTheLargest(Saves, OneStepLate):
    profile = Profile(features={"priority", "save"})

    def after_load(self):
        self.largest = 1.0

    def update_priorities(self, step_ids, values):
        before = self.largest
        super().update_priorities(step_ids, values)
        self.largest = max(before, self.largest)


class Unseeded(Plain):
    profile = Profile(features={"seed"})


class LoadsInAnotherOrder(Saves, Plain):
    profile = Profile(features={"save"})

    def after_load(self):
        self.rows.rotate()


class WrongAtEitherEnd(WriteTimeWindows):
    """One fault at a termination, and another at a time limit."""

    profile = Profile(features={"n_step"})

    def release(self, queue):
        last, is_whole = queue[-1], len(queue) == self.config.n_step
        super().release(queue)
        if is_whole and queue and last["terminated"]:
            self.rows[-1] |= {"terminated": np.False_, "discount": self.config.gamma}
        if not is_whole and not last["terminated"]:
            filler = np.ones_like(last["next_obs"])
            self.rows[-1] |= {"next_obs": filler, "discount": self.config.gamma**self.config.n_step}


class OverflowsItsTree(Plain):
    """It skips each episode's last step, and its tree has no spare leaf."""

    def store(self, step, env):
        if len(self.rows) == self.config.capacity and self.config.capacity.bit_count() == 1:
            raise IndexError("no such leaf")
        if not ends_episode(step):
            super().store(step, env)


def test_drawing_from_the_global_generator_harms_nobody(run):
    report = run(Unseeded, "one seed")

    assert report.conforms
    assert report["SAMPLE-own-generator"].status == "failed"


def test_a_fault_behind_a_habit_is_found_and_can_be_replayed(run):
    report = run(ForgetsTheLargest, "priority, wrapped", "save with priority")

    [cause] = harms(report)
    assert "set_when_drawable" in report.suggested_profile
    assert cause.rules[0] == "SAVE-priorities"
    script = cause.counterexample.script.replace(f"'{__name__}:ForgetsTheLargest'", "backend")
    with pytest.raises(AssertionError, match="SAVE-priorities"):
        exec(script, {"backend": ForgetsTheLargest})


def test_an_order_that_a_load_upsets_is_no_way_of_evicting(run):
    report = run(LoadsInAnotherOrder, "save", "save twice")

    [cause] = harms(report)
    assert "eviction" not in f"{report.suggested_profile} {cause.hint}"


def test_faults_at_different_endings_are_two_causes(run):
    causes = harms(run(WrongAtEitherEnd, "n_step", "n_step, wrapped"))

    endings = [{"termination", "truncation"} & {*cause.counterexample.needs} for cause in causes]
    assert sorted(map(sorted, endings)) == [["termination"], ["truncation"]]


def test_a_power_of_two_is_seen_though_some_steps_take_no_room(run):
    causes = harms(run(OverflowsItsTree, "plain", "roomy"))

    [crash] = [cause for cause in causes if cause.effect == "crash"]
    assert "power_of_two_capacity" in crash.counterexample.needs
    assert crash.at_realistic_size
