"""`replayspec audit` on unmodified libraries and on our examples. `nox -s audit` runs this."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[3] / "examples"
OLD_GYMNASIUM = os.environ.get("OLD_GYMNASIUM", "")
FLAGS = {"STORE-flags", "STORE-discount", "COLLECT-flags"}

pytestmark = pytest.mark.skipif(not OLD_GYMNASIUM, reason="run by nox -s audit")


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=600
        )
        print(done.stdout, done.stderr)
        return done

    return run


@pytest.fixture
def audit(python, tmp_path):
    """Returns the exit status, the rules of each MUST cause, and what was printed."""

    def run(command, folder=HERE):
        script, *arguments = command.split()
        report = tmp_path / "report.json"
        done = python("-m", "replayspec", "audit", "--json", report, folder / script, *arguments)
        causes = json.loads(report.read_text("utf-8"))["causes"]
        broken = [set(cause["rules"]) for cause in causes if cause["level"] == "MUST"]
        return done.returncode, broken, done.stdout

    return run


@pytest.mark.parametrize(
    "command",
    [
        "sb3_runs.py sac_n_step",
        "sb3_runs.py sac_her",
        "sb3_runs.py dqn_atari",
        "sb3_runs.py normalised_rewards",
        "tianshou_dqn.py",
        "skrl_dqn.py",
    ],
)
def test_a_library_is_clean(audit, command):
    assert audit(command)[:2] == (0, [])


@pytest.mark.parametrize(
    "command",
    [
        "dqn_cartpole.py --steps 2000",
        "her_bit_flipping.py --cycles 10",
        "atari_sequences.py --steps 4000",
        "sb3_sac_pendulum.py --steps 500 --seeds 1",
    ],
)
def test_our_example_is_clean(audit, command):
    assert audit(command, EXAMPLES)[:2] == (0, [])


def test_sb3_dqn_is_clean_and_ends_with_the_same_weights(audit, python):
    status, broken, printed = audit("sb3_runs.py dqn")
    [weights] = re.findall(r"weights \w{64}", python(HERE / "sb3_runs.py", "dqn").stdout)
    assert (status, broken) == (0, [])
    assert weights in printed


def test_vec_normalize_is_judged_rightly_or_not_at_all(audit):
    status, broken, printed = audit("sb3_runs.py vec_normalize")
    assert "finished" in printed
    assert status in (0, 2)
    assert broken == []


def test_optimize_memory_usage_ends_the_value_at_time_limits(audit):
    status, broken, _ = audit("sb3_runs.py optimize_memory_usage")
    assert status == 1
    assert any(rules & FLAGS for rules in broken)
    # The same rows have the next episode's first frame as `next_obs`, which is fair to report too.
    assert all(rules & {*FLAGS, "STORE-final-obs", "COLLECT-final-obs"} for rules in broken)


def test_cpprb_loses_the_termination_at_the_end_of_a_window(audit):
    status, [rules], _ = audit("cpprb_n_step.py")
    assert status == 1
    assert rules & {*FLAGS, "NSTEP-flags", "NSTEP-discount"}


def test_a_script_is_clean_on_the_gymnasium_that_it_was_written_for(audit, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", OLD_GYMNASIUM, prepend=os.pathsep)
    status, broken, printed = audit("single_file_dqn.py")
    assert "finished on Gymnasium 0.29" in printed
    assert (status, broken) == (0, [])


def test_the_same_script_stores_resets_on_the_current_gymnasium(audit):
    status, [rules], _ = audit("single_file_dqn.py")
    assert status == 1
    assert rules & {"COLLECT-no-reset-rows", "STORE-real-rows"}
