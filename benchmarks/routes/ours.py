"""`Buffer`, through its public calls."""

from collections.abc import Callable

from replayspec.benchmarks.backend import Driver
from replayspec.benchmarks.tape import Tape
from replayspec.benchmarks.workloads import Routes
from replayspec.fast.buffer import Buffer


def full(tape: Tape) -> Driver:
    """A full buffer."""
    driver, episode = Driver(Buffer, tape), tape.episode()
    for _ in range(0, tape.config.env_capacity, tape.length):
        for env in range(tape.config.num_envs):
            driver.backend.extend(episode, env)
    return driver


def __getattr__(operation: str) -> Callable[[Tape, int], Routes]:
    method = getattr(Driver, operation)
    return lambda tape, n: iter([("Buffer", method(tape.once(full), n))])
