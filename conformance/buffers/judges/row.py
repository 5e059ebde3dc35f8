"""One returned row, and which step it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.model.ledger import Ledger
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.buffers.model.values import Codebook, Part, distinct_values, widest
from replayspec.conformance.buffers.play.columns import Columns
from replayspec.spec.tree import Array

_NEAR_SEARCH = 300


@dataclass(slots=True)
class Row:
    """A place in a batch's columns."""

    columns: Columns
    index: int | tuple[int, int]

    def get(self, name: str) -> Any:
        """A scalar field, or `None` if the backend does not return it."""
        array = self.columns.get((name,))
        return None if array is None else array[self.index].item()

    def value(self, name: str, part: Part) -> Array:
        """One part of a field. Of a stack, it is the newest frame."""
        value: Array = self.columns[name, *part.path][self.index]
        return value[-1] if part.stacked else value

    def data(self, name: str, part: Part) -> bytes:
        """The bytes of `value`."""
        return self.value(name, part).tobytes()

    def stack(self, name: str, part: Part) -> list[bytes]:
        """The bytes of each frame of a stacked part. Padding by a mask leaves -0.0, which is 0."""
        frames = self.columns[name, *part.path][self.index]
        return [frame.tobytes() if frame.any() else bytes(frame.nbytes) for frame in frames]


def _witnesses(codebook: Codebook) -> list[tuple[str, Part]]:
    """The parts that can name any step. The action speaks first, since no option rewrites it."""
    parts = [("action", widest(codebook.action)), ("obs", widest(codebook.frame_parts))]
    return [(name, part) for name, part in parts if distinct_values(part.field) >= codebook.frames]


def read_step(ledger: Ledger, row: Row) -> FedStep | None:
    """The step that a row spells, if any. If its parts disagree, a kept step comes first."""
    gone = None
    for name, part in _witnesses(ledger.codebook):
        number = ledger.codebook.read(part, row.data(name, part))
        if number is not None and (step := ledger.steps.get(number)):
            if not step.gone or ledger.retention.may_linger(step):
                return step
            gone = gone or step
    return gone


def identify(evidence: Evidence, row: Row) -> FedStep | None:
    """The step that a row spells. It is a violation if there is none."""
    ledger = evidence.ledger
    if found := read_step(ledger, row):
        return found
    name, part = _witnesses(ledger.codebook)[0]
    value = row.value(name, part)
    # A value that spells a number exactly was not rounded: it belongs to another buffer.
    exact = ledger.codebook.read(part, row.data(name, part)) is not None
    for step in [] if exact else ledger.retention.held()[:_NEAR_SEARCH]:
        fed = part.array(part.spell(step.number))[0]
        if np.allclose(value, fed, rtol=1e-3, atol=0):
            message = f"A row's {name} is close to one that was added, but not equal."
            evidence.fail("STORE-exact-values", None, message, shown(fed), shown(value))
            return None
    message = "A row is no step that was added to this buffer."
    evidence.fail("STORE-real-rows", None, message, "a kept step", f"{name} {shown(value)}")
    return None


def shown(value: Array) -> str:
    """The first few elements of an array, in full precision."""
    elements = np.ravel(value).tolist()
    return ", ".join(map(repr, elements[:4])) + (", ..." if len(elements) > 4 else "")
