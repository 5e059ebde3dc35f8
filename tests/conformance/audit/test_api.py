import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import replayspec
from replayspec.conformance.audit import source
from replayspec.spec.errors import ConfigError, InputError


class Simulator:
    """Four envs that reset within `step`, give no final frame, and declare nothing."""

    num_envs = 4

    def reset(self):
        self.random, self.t = np.random.default_rng(0), 0
        return self.random.random((4, 3)), {}

    def step(self, actions):
        self.t += 1
        ends = (self.t + np.arange(4)) % 9 == 0
        return self.random.random((4, 3)), self.random.random(4), ends & False, ends, {}


def play(audit, envs, calls=200, done=lambda terminated, truncated: terminated):
    (obs, _), random = envs.reset(), np.random.default_rng(0)
    for _ in range(calls):
        action = random.integers(2, size=4)
        next_obs, reward, terminated, truncated, _ = envs.step(action)
        audit.check(s=obs, a=action, r=reward, s2=next_obs, d=done(terminated, truncated))
        obs = next_obs
    return audit.report()


@pytest.mark.parametrize("autoreset", [None, "same_step"])
def test_an_env_of_any_class_can_be_watched(autoreset):
    audit = replayspec.Audit()
    report = play(audit, audit.watch(audit.watch(Simulator(), autoreset=autoreset)))
    assert report
    assert (report.audit.env_steps, report.audit.rows_judged) == (800, 800)
    assert report.audit.sources[0].columns == {
        "obs": "batch.s",
        "action": "batch.a",
        "reward": "batch.r",
        "next_obs": "batch.s2",
        "n_step": "1",
        "terminated": "batch.d",
    }


def test_a_cause_has_its_count_and_its_row_beside_the_truth():
    audit = replayspec.Audit()
    report = play(audit, audit.watch(Simulator()), calls=180, done=np.logical_or)
    [cause] = report.causes
    assert not report
    assert (cause.rows, cause.rules[0], report["STORE-flags"].status) == (
        80,
        "STORE-flags",
        "failed",
    )
    assert cause.message.endswith("11% of 720 rows.")
    found = cause.counterexample
    assert found.true_target.startswith(f"{found.drawn_target} + gamma * V(frame")


def test_few_rows_are_no_pass():
    audit = replayspec.Audit()
    report = play(audit, audit.watch(Simulator()), calls=20)
    assert not report
    assert "Only 80 rows" in report.audit.no_verdict


def test_forgotten_steps_are_not_judged():
    audit = replayspec.Audit(memory=1 << 16)
    report = play(audit, audit.watch(Simulator()), calls=500)
    assert not report.causes
    assert 0 < report.audit.share_not_judged < 1


def test_a_failure_of_the_audit_is_a_note(monkeypatch):
    monkeypatch.setattr(source, "read_frames", lambda *_: 1 / 0)
    audit = replayspec.Audit()
    report = play(audit, audit.watch(Simulator()), calls=300)
    assert not report
    assert "ZeroDivisionError" in report.audit.notes[0]


def test_an_env_that_cannot_be_recorded_still_works():
    class Talker(Simulator):
        def step(self, actions):
            return "words", 0.0, False, False, {}

    audit = replayspec.Audit()
    assert audit.watch(Talker()).step(0)[0] == "words"
    assert "Talker could not be recorded" in audit.report().audit.notes[0]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_watched_env_is_a_plain_env(duplicate):
    audit = replayspec.Audit()
    env = audit.watch(gym.make("CartPole-v1"))
    env.reset(seed=0)
    twin = duplicate(env)
    assert (twin.step(0)[0] == env.step(0)[0]).all()
    assert audit.report().audit.env_steps == 1


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: replayspec.Audit(memory=128), ConfigError),
        (lambda: replayspec.Audit(time_share=5), ConfigError),
        (lambda: replayspec.Audit().watch("CartPole-v1"), InputError),
        (lambda: replayspec.Audit().watch(Simulator(), autoreset="next"), ConfigError),
        (lambda: replayspec.Audit().check(), InputError),
        (lambda: replayspec.Audit().check(np.zeros(3)), InputError),
    ],
)
def test_bad_input_is_refused(call, error):
    with pytest.raises(error):
        call()
