"""SEQUENCE: a drawn step between its neighbours, padded where it has none."""

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.batches import BatchJudge, Outcome
from replayspec.conformance.buffers.judges.ids import Ids
from replayspec.conformance.buffers.judges.row import Row, read_step, shown
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.buffers.play.columns import PER_DRAW, Columns


class SequenceJudge(BatchJudge):
    """Judges batches of sequences for as long as nothing is written."""

    def __init__(self, evidence: Evidence, ids: Ids, burn_in: int) -> None:
        super().__init__(evidence, ids, goal_termination=False)
        self._burn_in = burn_in

    def _judge_draw(self, columns: Columns, index: int) -> Outcome | None:
        evidence, profile = self._evidence, self._evidence.ledger.profile
        whole = profile.sequence_padding == "never"
        mask = [True] * columns["reward",].shape[1] if whole else columns["mask",][index].tolist()
        if not mask[self._burn_in]:
            message = f"A sequence has no step at position {self._burn_in}."
            evidence.fail("SEQUENCE-anchor", None, message, "mask true there", f"mask {mask}")
            return None
        evidence.met("SEQUENCE-anchor", self._burn_in)
        outcome = self._judge_drawn_row(Row(columns, (index, self._burn_in)))
        if outcome is None or outcome.step.episode.unreliable:
            return outcome
        anchor = outcome.step
        allowed = evidence.ledger.retention.around(anchor, self._burn_in, len(mask) - self._burn_in)
        rows = [Row(columns, (index, place)) for place in range(len(mask))]
        actual = [
            (read_step(evidence.ledger, row) or "?") if real else None
            for row, real in zip(rows, mask, strict=True)
        ]
        if actual != allowed:
            extra = any(step and step is not allowed[i] for i, step in enumerate(actual))
            evidence.fail(
                "SEQUENCE-consecutive" if extra else "SEQUENCE-mask",
                anchor,
                f"The sequence around step {anchor} holds the wrong steps.",
                " ".join(str(step or "-") for step in allowed),
                " ".join(str(step or "-") for step in actual),
            )
            # Where it does not fit whole, the step had no chance, and no tally has a place for it.
            return None if whole else outcome
        edge = None in allowed and allowed.count(None) < len(allowed) - 1
        wrapped = whole and len(mask) > 1 and evidence.ledger.retention.gone
        evidence.met(
            "SEQUENCE-consecutive", (edge or wrapped) and len(evidence.ledger.episodes) > 1
        )
        evidence.met("SEQUENCE-mask", edge)
        if whole:
            evidence.excuse("only whole sequences are drawn", "SEQUENCE-mask", "SEQUENCE-padding")
        real = [place for place, step in enumerate(allowed) if step]
        for place, (row, step) in enumerate(zip(rows, allowed, strict=True)):
            if step is None:
                self._judge_padding(row, rows[min(max(place, real[0]), real[-1])], anchor)
            elif step is not anchor:
                self._judge_row(row, step)
        return outcome

    def _judge_padding(self, row: Row, nearest: Row, anchor: FedStep) -> None:
        padding = self._evidence.ledger.profile.sequence_padding
        if padding == "ragged":
            self._evidence.excuse("its sequences are ragged", "SEQUENCE-padding")
            return
        for path in (path for path in row.columns if path not in PER_DRAW):
            actual = row.columns[path][row.index]
            repeats = padding == "repeat" and path != ("mask",)
            allowed = row.columns[path][nearest.index] if repeats else np.zeros_like(actual)
            if (actual != allowed).any():
                message = f"The sequence around step {anchor} pads {'.'.join(path)} wrongly."
                self._evidence.fail(
                    "SEQUENCE-padding", anchor, message, shown(allowed), shown(actual)
                )
        self._evidence.met("SEQUENCE-padding")
