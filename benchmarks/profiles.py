"""Where `Buffer` spends each workload's time: in which kernel, or in Python and NumPy."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock

from replayspec.benchmarks import backend
from replayspec.benchmarks.routes import ours
from replayspec.benchmarks.tape import Tape, goal_reward
from replayspec.benchmarks.timing import burst_length
from replayspec.benchmarks.workloads import WORKLOADS
from replayspec.fast.unsafe.compiling import Kernel


def kernels() -> dict[str, Kernel]:
    """Every kernel of `Buffer`, by name."""
    modules = [each for name, each in sys.modules.items() if name.startswith("replayspec.fast.")]
    members = [member for module in modules for member in vars(module).items()]
    return {name.lstrip("_"): value for name, value in members if isinstance(value, Kernel)}


def profiles(is_trial: bool) -> dict[str, dict[str, float]]:
    """For each workload, the mean microseconds of its parts, largest first."""
    seconds: dict[str, float] = defaultdict(float)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments)
            seconds[name] += time.perf_counter() - started
            return result

        return call

    results = {}
    with ExitStack() as patches:
        for name, kernel in kernels().items():
            run = timed(f"`{name}`", kernel.load())
            patches.enter_context(mock.patch.object(kernel, "run", run))
        reward = timed("the reward function", goal_reward)
        patches.enter_context(mock.patch.object(backend, "goal_reward", reward))
        for workload in WORKLOADS:
            config = workload.config.replace(capacity=1600) if is_trial else workload.config
            driver = ours.full(Tape(config, workload.episode_length))
            call = getattr(driver, workload.operation)(min(workload.n, config.capacity))
            count = 1 if is_trial else 10 * burst_length(call)
            seconds.clear()
            started = time.perf_counter()
            for _ in range(count):
                call()
            seconds["Python and NumPy"] = time.perf_counter() - started - sum(seconds.values())
            parts = sorted(seconds.items(), key=lambda part: -part[1])
            results[workload.name] = {name: round(1e6 * each / count, 2) for name, each in parts}
    return results
