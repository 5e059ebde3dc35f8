"""A training loop without its learner, put together from parts, and the verdict that it is due."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

from tests.conformance.audit.loops.acting import single
from tests.conformance.audit.loops.buffers import ListMemory, RingBuffer
from tests.conformance.audit.loops.packing import as_tuple

STEPS, WARM_UP, SAMPLE_EVERY, BATCH_SIZE = 2400, 128, 7, 64


@dataclass(frozen=True)
class Loop:
    env: Callable
    pack: Callable = as_tuple
    act: Callable = single
    feed: Callable = iter
    buffers: tuple[Callable, ...] = (RingBuffer,)
    preload: Callable | None = None
    """Gives steps that were recorded elsewhere."""
    beside: "Loop | None" = None
    """Another loop, which takes a step for every five of this one."""
    needs: str = "gymnasium"
    statuses: frozenset[int] = frozenset({0})
    """The exit statuses that are fair."""
    rules: frozenset[str] = frozenset()
    """For a wrong loop, the rules of which its one cause must name at least one."""

    def batches(self, seed):
        """After each stored step, the batches that the learner gets then."""
        buffers = [make(self.pack, seed + i) for i, make in enumerate(self.buffers)]
        for step in self.preload(seed) if self.preload else ():
            buffers[0].add(step)
        beside = self.beside.batches(seed + 100) if self.beside else iter(())
        with closing(self.env()) as env:
            env.action_space.seed(seed)
            for count, step in enumerate(self.feed(islice(self.act(env, seed), STEPS))):
                for buffer in buffers:
                    buffer.add(step)
                due = count >= WARM_UP and count % SAMPLE_EVERY == 0
                batches = [buffer.sample(BATCH_SIZE) for buffer in buffers if due]
                yield batches + (next(beside, []) if count % 5 == 0 else [])


def one(buffer, **options):
    """The `buffers` of a loop that has only this one."""
    return (partial(buffer, **options),)


LIST = one(ListMemory)
