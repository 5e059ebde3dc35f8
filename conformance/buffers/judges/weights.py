"""PRIORITY: the importance weights of one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.spec.tree import Array

# Allows for priorities, sums and powers in float32.
_TOLERANCE = 2e-4


@dataclass
class Weights:
    """Judges weights for as long as nothing is written."""

    evidence: Evidence

    def judge(
        self, weights: Array | None, steps: Sequence[FedStep], beta: float | None, *, scale: bool
    ) -> None:
        """Judge the weights' ratios and, if `scale` holds, their common divisor."""
        evidence, ledger = self.evidence, self.evidence.ledger
        priority = ledger.config.priority
        if weights is None:
            rules = ["PRIORITY-weights", "PRIORITY-normalized", "PRIORITY-beta", "SEQUENCE-weight"]
            evidence.excuse("rows have no weight", *(rules if priority else ["SAMPLE-unit-weight"]))
            return
        if priority is None:
            worst = int(np.argmax(weights != 1))
            evidence.expect("SAMPLE-unit-weight", steps[worst], "weight", 1, weights[worst].item())
            return

        masses = np.array([ledger.mass(step) for step in steps])
        if not masses.all():
            step = steps[int(masses.argmin())]
            evidence.fail(
                "PRIORITY-proportional",
                step,
                f"Step {step} has priority 0.",
                "never drawn",
                "drawn",
            )
            return
        beta = priority.beta if beta is None else beta
        allowed = (masses.min() / masses) ** beta
        top = int(masses.argmin())
        with np.errstate(all="ignore"):
            ratios = weights.astype(np.float64) / weights[top]
        if (wrong := ~(np.abs(ratios - allowed) <= _TOLERANCE * allowed)).any():
            row = int(wrong.argmax())
            message = f"Step {steps[row]} has the wrong weight relative to step {steps[top]}."
            evidence.fail(
                "PRIORITY-weights", steps[row], message, f"{allowed[row]:.6g}", f"{ratios[row]:.6g}"
            )
            return
        evidence.met("PRIORITY-weights", allowed.min() < 0.99)

        if scale and ledger.retention.is_certain():
            smallest = [masses[top]] if priority.normalize == "batch" else self._smallest_masses
            options = [(mass / masses[top]) ** beta for mass in smallest]
            largest = min(options, key=lambda option: abs(weights[top] - option))
            if not abs(weights[top] - largest) <= _TOLERANCE * largest:
                message = f"The weights are not normalized over the {priority.normalize}."
                actual = f"{weights[top]:.6g} for step {steps[top]}"
                evidence.fail("PRIORITY-normalized", steps[top], message, f"{largest:.6g}", actual)
            evidence.met("PRIORITY-normalized", beta and masses[top] > self._smallest_masses[0])

    def judge_chances(self, chances: Array | None, steps: Sequence[FedStep]) -> None:
        """The probabilities that a backend says it drew its rows with."""
        ledger = self.evidence.ledger
        if chances is None or not ledger.retention.is_certain():
            return
        allowed = np.array([self._chances.get(step, 0.0) for step in steps])
        symptom = "PRIORITY-proportional" if ledger.config.priority else "SAMPLE-uniform"
        self.evidence.met(symptom, allowed.max() > 1.1 * allowed.min())
        if (wrong := ~(np.abs(chances - allowed) <= _TOLERANCE * allowed)).any():
            row = int(wrong.argmax())
            message = f"Step {steps[row]} came with the wrong chance."
            self.evidence.fail(
                symptom, steps[row], message, f"{allowed[row]:.6g}", f"{chances[row]:.6g}"
            )

    @cached_property
    def _chances(self) -> dict[FedStep, float]:
        return self.evidence.ledger.chances()

    @cached_property
    def _smallest_masses(self) -> list[float]:
        """Among the steps that have a chance, and among all stored ones: either may be used."""
        ledger = self.evidence.ledger
        groups = (self._chances, ledger.retention.stored())
        return [min(filter(None, map(ledger.mass, steps))) for steps in groups]
