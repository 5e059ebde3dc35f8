"""A second buffer that gets the same calls, for as long as it draws the same rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from replayspec.conformance.buffers.model.rows import Columns
from replayspec.spec.tree import Array

# Each buffer names things its own way, for instance from a counter that the process shares.
_IDS = (("step_id",), ("episode_id",))


@dataclass
class Twin:
    """The second buffer, and how it has compared so far."""

    backend: Any
    agrees: bool = True
    _handles: dict[int, int] = field(default_factory=dict)

    def compare(self, ours: Columns, theirs: Columns) -> None:
        """Take in the batches that one call gave from the buffer under test and from this one."""
        self.agrees = ours.keys() == theirs.keys() and all(
            array.tobytes() == theirs[path].tobytes()
            for path, array in ours.items()
            if path not in _IDS
        )
        if self.agrees and ("step_id",) in ours:
            real = ours["mask",].astype(bool) if ("mask",) in ours else ...
            pairs = (batch["step_id",][real].ravel().tolist() for batch in (ours, theirs))
            self._handles.update(zip(*pairs, strict=True))

    def handles(self, ours: Array) -> Array:
        """Its own handles for the same steps."""
        return np.array([self._handles.get(each, each) for each in ours.tolist()], ours.dtype)
