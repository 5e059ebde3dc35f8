"""No library, but a floor: the cost of only copying a batch's frames."""

import numpy as np

from replayspec.benchmarks.tape import Tape
from replayspec.benchmarks.workloads import Routes


def sample_stacks(tape: Tape, n: int) -> Routes:
    """Two stacks for each row, into arrays that exist, by indices that were drawn beforehand."""
    config, generator = tape.config, np.random.default_rng(0)
    frames = tape.bulk(config.capacity).obs
    size = config.lookback + 1
    firsts = generator.integers(len(frames) - size, size=(1000, n, 1))
    draws = [(first + np.arange(size), first + np.arange(1, size + 1)) for first in firsts]
    outputs = np.zeros((2, n, size, *frames.shape[1:]), frames.dtype)

    def gather() -> None:
        draws.append(draw := draws.pop(0))
        for indices, output in zip(draw, outputs, strict=True):
            frames.take(indices, axis=0, out=output, mode="clip")  # "raise" would buffer.

    yield "numpy.take", gather
