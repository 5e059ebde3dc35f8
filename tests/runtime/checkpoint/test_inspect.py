"""`replayspec inspect`."""

import os
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from replayspec import ReferenceBuffer
from replayspec.cli.app import app
from replayspec.runtime import merging
from replayspec.runtime.checkpoint import writer
from tests.runtime.support import SCALAR, config, episode_of, walk


@pytest.fixture
def inspect(tmp_path):
    def inspect(buffer):
        buffer.save(tmp_path / "run")
        result = CliRunner().invoke(app, ["inspect", str(tmp_path / "run")], catch_exceptions=False)
        assert result.exit_code == 0
        return [" ".join(line.split()) for line in result.stdout.splitlines()]

    return inspect


def histogram(lines, title):
    start = next(index for index, line in enumerate(lines) if line.startswith(title))
    rows = lines[start + 1 : [*lines, ""].index("", start)]
    return dict(row.replace("#", "").replace("  ", " ").rsplit(" ", 1) for row in rows)


@pytest.mark.parametrize("size", [1, 10**6])
def test_sizes_config_and_histograms(inspect, monkeypatch, size):
    monkeypatch.setattr(merging, "SPAN_BYTES", size)
    monkeypatch.setattr(writer, "PART_BYTES", size)
    buffer = ReferenceBuffer(config(capacity=20, num_envs=2, stack={"size": 2}))
    for length in (5, 2, 2, 4):
        buffer.extend(episode_of(0, length, rewards=-np.ones(length), terminated=True), env=0)
    buffer.add(0, 0, 50, 1, False, False, envs=[1])
    lines = inspect(buffer)
    assert {
        "steps 11 kept of 14 added",
        "episodes 3 whole, 1 open, 1 partly evicted",
        "obs int64[]",
        "stack size=2, pad=repeat, keys=none",
        "Lengths of whole episodes: min 2, mean 2.66667, max 4",
    } <= set(lines)
    assert histogram(lines, "Lengths") == {"2": "2", "3": "0", "4": "1"}
    assert histogram(lines, "Returns") == {"-4": "1", "-3": "0", "-2": "2"}


@pytest.mark.parametrize(
    "returns", [[0.5], [0, 8], [-3e38, 3e38], [0.1, 0.2, 0.9], [1e30] * 2, range(-500, 500, 99)]
)
def test_every_episode_falls_in_one_of_a_few_bins(inspect, returns):
    buffer = ReferenceBuffer(config())
    for value in returns:
        buffer.extend(episode_of(0, 1, rewards=[value]), env=0)
    bins = histogram(inspect(buffer), "Returns")
    assert (sum(map(int, bins.values())), len(bins) <= 8) == (len(returns), True)


@pytest.mark.parametrize("steps", [0, 3])
def test_no_whole_episode(inspect, steps):
    assert inspect(walk(ReferenceBuffer(config()), 0, steps))[-1].startswith("No episode is whole")


def test_names_from_the_file_stay_text(inspect):
    lines = inspect(ReferenceBuffer(config(obs={"\x1b[2J[red]\nx": SCALAR})))
    assert r"obs.\x1b[2J[red]\nx int64[]" in lines


def test_the_command_on_an_ascii_terminal_and_on_a_damaged_file(tmp_path):
    def run():
        command = [sys.executable, "-m", "replayspec", "inspect", path]
        environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    path = tmp_path / "run"
    walk(ReferenceBuffer(config(obs={"é": SCALAR})), 0x7777, 0x7779).save(path)
    assert r"obs.\xe9" in run().stdout
    path.write_bytes(path.read_bytes().replace(b"\x79\x77\0", b"\x79\x78\0"))
    result = run()
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(f"error: {path} is corrupted: steps/0/next_obs")
