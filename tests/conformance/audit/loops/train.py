"""Runs one loop: `python -m tests.conformance.audit.loops.train NAME SEED`."""

import sys

from tests.conformance.audit.loops.right import RIGHT
from tests.conformance.audit.loops.wrong import WRONG

if __name__ == "__main__":
    name, seed = sys.argv[1:]
    batches = sum(map(len, (RIGHT | WRONG)[name].batches(int(seed))))
    print(f"finished after {batches} batches")
