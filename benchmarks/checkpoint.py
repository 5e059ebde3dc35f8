"""Time `save` and `load` against `numpy.savez` and `numpy.load`, and measure their extra memory.

    python -m replayspec.benchmarks.checkpoint [WORKLOAD] [--gigabytes 2] [--folder DIR]

It needs Linux with glibc, three times that much memory, and twice that much disk.
"""

import ctypes
import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from replayspec.fast.buffer import Buffer
from replayspec.runtime.memory import step_bytes
from replayspec.spec.config import BufferConfig
from replayspec.spec.tree import Array


class Workload(StrEnum):
    """What the buffer holds. `_SETTINGS` gives each one's config and episode length."""

    atari = "atari"
    vector = "vector"
    prioritized = "prioritized"
    short = "short"


_VECTOR = {"obs": {"shape": [17], "dtype": "float32"}, "action": {"shape": [6], "dtype": "float32"}}
_ATARI = {"obs": {"shape": [84, 84], "dtype": "uint8"}, "action": {"shape": [], "dtype": "int64"}}
_SETTINGS: dict[Workload, tuple[dict[str, Any], int]] = {
    Workload.atari: ({**_ATARI, "num_envs": 8, "stack": {"size": 4}, "priority": {}}, 1000),
    Workload.vector: ({**_VECTOR, "num_envs": 16}, 1000),
    Workload.prioritized: ({**_VECTOR, "num_envs": 16, "priority": {}}, 1000),
    Workload.short: ({**_VECTOR, "num_envs": 1024, "priority": {}}, 10),
}


def full_buffer(workload: Workload, size: float) -> Buffer:
    """A buffer that has wrapped round, with about `size` bytes of steps."""
    settings, episode_length = _SETTINGS[workload]
    config = BufferConfig(capacity=settings["num_envs"], **settings)
    config = config.replace(capacity=max(config.num_envs, int(size / step_bytes(config))))
    generator = np.random.default_rng(0)

    def values(name: str) -> Array:
        shape = (config.num_envs, *settings[name]["shape"])
        return generator.integers(256, size=shape).astype(settings[name]["dtype"])

    # Ten episodes in each env, merged in again and again, fills the buffer quickly.
    source = Buffer(
        config.replace(capacity=min(config.capacity, 10 * episode_length * config.num_envs))
    )
    obs = values("obs")
    for step in range(1, source.config.env_capacity + 1):
        next_obs, ends = values("obs"), np.full(config.num_envs, step % episode_length == 0)
        reward = generator.random(config.num_envs)
        source.add(obs, values("action"), reward, next_obs, ends, np.zeros_like(ends))
        obs = next_obs
    buffer = Buffer(config)
    for _ in range(config.env_capacity // source.config.env_capacity + 1):
        buffer.update(source)
    return buffer


def _memory(name: str) -> int:
    [kilobytes] = re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def measure(call: Callable[[], object]) -> tuple[float, int]:
    """The seconds that `call` takes, and how far memory peaks above what its result keeps."""
    trim = ctypes.CDLL(None).malloc_trim  # Freed memory that malloc holds would hide new use.
    trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, started = _memory("VmRSS"), time.perf_counter()
    result = call()
    seconds = time.perf_counter() - started
    peak = _memory("VmHWM")
    trim(0)
    return seconds, peak - (before if result is None else _memory("VmRSS"))


def main(
    workload: Annotated[Workload, typer.Argument()] = Workload.atari,
    gigabytes: float = 2.0,
    repeats: int = 4,
    folder: Path | None = None,
) -> None:
    """Print each call's best time, and its largest extra memory."""
    buffer = full_buffer(workload, gigabytes * 1e9)
    results = defaultdict(list)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        ours, theirs = Path(scratch, "ours.npz"), Path(scratch, "theirs.npz")
        buffer.save(ours)
        content = np.fromfile(ours, np.uint8)

        def load_theirs() -> Any:
            with np.load(theirs) as file:
                return file["content"]

        calls: dict[str, Callable[[], object]] = {
            "save": lambda: buffer.save(ours),
            "numpy.savez": lambda: np.savez(theirs, content=content),
            "load": lambda: Buffer.load(ours),
            "numpy.load": load_theirs,
        }
        written = {"save": ours, "numpy.savez": theirs}
        for name, call in calls.items():
            for _ in range(repeats):
                if name in written:
                    written[name].unlink(missing_ok=True)
                results[name].append(measure(call))
            os.sync()  # Or the next call would share the disk with this one's writes.

    print(f"{workload}: {len(buffer):,} steps, {content.nbytes:,} bytes")
    seconds = {name: min(each for each, _ in runs) for name, runs in results.items()}
    for name, runs in results.items():
        extra = max(each for _, each in runs)
        share = extra / content.nbytes
        print(f"{name:12} {seconds[name]:6.2f} s  {extra / 1e6:5.0f} MB extra ({share:.1%})")
    print(f"save / numpy.savez: {seconds['save'] / seconds['numpy.savez']:.2f}")
    print(f"load / numpy.load:  {seconds['load'] / seconds['numpy.load']:.2f}")


if __name__ == "__main__":
    typer.run(main)
