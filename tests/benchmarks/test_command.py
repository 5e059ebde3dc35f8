"""`replayspec bench`."""

import json

import pytest

CONFIG = """
capacity = 2000
obs = { shape = [2500], dtype = "float32" }
action = { shape = [], dtype = "int64" }
"""
ADAPTER = """
import os

class Hoarder:
    def __init__(self, config):
        self.frames, self.capacity, self.count = {}, config.capacity, 0
        print("chatter")

    def add(self, obs, action, reward, next_obs, terminated, truncated):
        self.frames[self.count % self.capacity] = obs.copy(), next_obs.copy()
        self.count += 1

    def sample(self, n):
        if n == 32:
            raise ValueError("[red]no\\x1b[0m")
        os._exit(3)
"""


@pytest.fixture
def bench(replayspec, tmp_path):
    def run(target, settings=""):
        (tmp_path / "buffer.toml").write_text(CONFIG + settings)
        (tmp_path / "mine.py").write_text(ADAPTER)
        done = replayspec("bench", target, "--config", "buffer.toml", "--json", "out.json")
        out = tmp_path / "out.json"
        return done, json.loads(out.read_bytes())["timings"] if out.exists() else None

    return run


def test_it_times_a_config_and_measures_its_memory(bench):
    done, timings = bench("fast", "priority = {}\nextras.cost = { shape = [], dtype = 'int8' }")
    assert done.returncode == 0
    assert [timing["status"] for timing in timings] == ["timed"] * 6
    assert timings[0]["bytes_per_step"] == pytest.approx(10_000, rel=0.25)
    assert "Sample and update of 256" in done.stdout


def test_an_error_or_a_crash_costs_only_its_rows(bench):
    done, timings = bench("mine.py:Hoarder")
    assert done.returncode == 1
    assert [timing["status"] for timing in timings[:3]] == ["timed", "failed", "failed"]
    assert timings[0]["bytes_per_step"] == pytest.approx(20_000, rel=0.25)
    assert r"[red]no\x1b[0m" in done.stdout
    assert "sample ended the interpreter (exit status 3" in done.stdout
    assert "chatter" not in done.stdout.splitlines()


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("fsat", "", "Did you mean 'fast'?"),
        ("fast", "n_stpe = 3", "Did you mean 'n_step'?"),
        ("mine.py:Hoarder", "n_step = 3", "runs none of the workloads: needs n_step"),
    ],
)
def test_what_cannot_run_says_why(bench, target, settings, message):
    done, timings = bench(target, settings)
    assert (done.returncode, timings) == (2, None)
    assert message in done.stderr
