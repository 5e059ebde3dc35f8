"""Kill a saving process again and again, and print what the checkpoint held after each kill.

This is a program, so that it forks from one thread, and imports once for all the kills.
"""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np

from replayspec import BufferConfig, ReferenceBuffer

FRAME = {"shape": [4096], "dtype": "int64"}


def advance(buffer):
    """Add the next step, whose values are its number, and return how many there have been."""
    added = int(buffer.episode(1).actions[-1]) + 1 if len(buffer) else 0
    buffer.add(np.full(4096, added), added, 0, np.full(4096, added + 1), False, False)
    return added + 1


def keep_saving(buffer, path, pipe):
    os.write(pipe, b"\n")
    while True:
        added = advance(buffer)
        buffer.save(path)
        os.write(pipe, b"%d\n" % added)


def kill_once(buffer, path, delay):
    """How many steps the killed process had reported as saved."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            keep_saving(buffer, path, writing)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as pipe:
        pipe.readline()
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        return max(map(int, pipe), default=0)


def main(path, kills):
    buffer = ReferenceBuffer(BufferConfig(capacity=32, obs=FRAME, action={**FRAME, "shape": []}))
    for _ in range(32):
        advance(buffer)
    buffer.save(path)
    started = time.perf_counter()
    buffer.save(path)
    longest, delays = 3 * (time.perf_counter() - started), random.Random(0)
    for _ in range(kills):
        confirmed = kill_once(buffer, path, delays.uniform(0, longest))
        buffer = ReferenceBuffer.load(path)
        episode = buffer.episode(1)
        frames = episode.t_start + np.arange(33)
        outcome = {
            "confirmed": confirmed,
            "found": episode.t_start + len(episode),
            "is_exact": bool(np.all(episode.observations == frames[:, None])),
            "drafts": len(os.listdir(path.parent)) - 1,
        }
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
