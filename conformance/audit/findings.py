"""What has been found so far: each fault's count, and one real row that shows it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from replayspec.conformance.audit.faults import ACTION, FINAL_OBS, OF_FRAMES, REWARD, Fault

_BLURRING = *OF_FRAMES, FINAL_OBS, ACTION, REWARD


class Witness(NamedTuple):
    """A drawn row beside the truth, in words."""

    row: str
    allowed: str
    actual: str
    true_target: str = ""
    drawn_target: str = ""


@dataclass
class Findings:
    """Faults by the number of rows that show them. A fault of missing steps has none."""

    rows: Counter[Fault] = field(default_factory=Counter)
    witnesses: dict[Fault, Witness] = field(default_factory=dict)
    is_blurred: bool = False
    """Whether frames repeat, so that a few false rows look by accident like another fault."""

    def add(self, fault: Fault, rows: int, witness: Witness) -> None:
        """Count rows. The first witness of a fault stays."""
        self.rows[fault] += rows
        self.witnesses.setdefault(fault, witness)

    def update(self, other: "Findings") -> None:
        """Take in further findings."""
        self.is_blurred |= other.is_blurred
        for fault, rows in other.rows.items():
            self.add(fault, rows, other.witnesses[fault])

    def distinct(self, judged: int) -> dict[Fault, list[Fault]]:
        """Each fault that no other explains, commonest first, with those that it explains."""
        left = [f for f, rows in self.rows.most_common() if rows >= f.least_share * judged]

        def explains(fault: Fault, other: Fault) -> bool:
            if self.is_blurred and fault in _BLURRING and self.rows[other] < self.rows[fault] / 5:
                return True
            return other in fault.explains and self.rows[other] <= 3 * self.rows[fault]

        roots = [fault for fault in left if not any(explains(other, fault) for other in left)]
        return {root: [fault for fault in left if explains(root, fault)] for root in roots}
