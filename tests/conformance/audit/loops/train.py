"""Runs one loop: `python -m tests.conformance.audit.loops.train NAME SEED`."""

import sys
from collections.abc import Iterator
from itertools import chain

from tests.conformance.audit.loops.right import RIGHT
from tests.conformance.audit.loops.wrong import WRONG

if __name__ == "__main__":
    name, seed = sys.argv[1:]
    batches = 0
    for batch in chain.from_iterable((RIGHT | WRONG)[name].batches(int(seed))):
        batches += 1
        if isinstance(batch, Iterator):
            list(batch)  # A learner unpacks it.
    print(f"finished after {batches} batches")
