"""`gae` beside tianshou's. Run: `pytest benchmarks/gae_speed.py`."""

from typing import Any

import numpy as np
import pytest

from replayspec.refimpl.padding.gae import gae
from replayspec.spec.tree import Array

SIZES = [2048, 1_000_000]


def _rollout(steps: int) -> list[Array]:
    generator = np.random.default_rng(0)
    numbers = generator.normal(size=(3, steps)).astype(np.float32)
    return [*numbers, *(generator.random((2, steps)) < 0.005)]


@pytest.mark.parametrize("steps", SIZES)
def test_replayspec(benchmark: Any, steps: int) -> None:
    """Advantages and targets of one stream of episodes."""
    benchmark.group = f"GAE of {steps:,} steps"
    benchmark(gae, *_rollout(steps))


@pytest.mark.parametrize("steps", SIZES)
def test_tianshou(benchmark: Any, steps: int) -> None:
    """The same through `compute_episodic_return`, compiled beforehand, on a batch already read."""
    data = pytest.importorskip("tianshou.data")
    compute = pytest.importorskip("tianshou.algorithm").Algorithm.compute_episodic_return
    rewards, values, next_values, terminated, truncated = _rollout(steps)
    blank = np.zeros(steps)
    buffer = data.ReplayBuffer.from_data(
        blank, blank, rewards, terminated, truncated, terminated | truncated, blank
    )
    indices = np.arange(steps)
    arguments = buffer[indices], buffer, indices, next_values, values
    compute(*arguments)
    benchmark.group = f"GAE of {steps:,} steps"
    benchmark(compute, *arguments)
