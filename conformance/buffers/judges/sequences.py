"""SEQUENCE: a drawn step between its neighbours, padded where it has none."""

from replayspec.conformance.buffers.columns import Columns
from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.batches import BatchJudge, Outcome
from replayspec.conformance.buffers.judges.ids import Ids
from replayspec.conformance.buffers.judges.row import Row, read_step, shown
from replayspec.conformance.buffers.records import FedStep


class SequenceJudge(BatchJudge):
    """Judges batches of sequences for as long as nothing is written."""

    def __init__(self, evidence: Evidence, ids: Ids, burn_in: int) -> None:
        super().__init__(evidence, ids, goal_termination=False)
        self._burn_in = burn_in

    def _judge_draw(self, columns: Columns, index: int) -> Outcome | None:
        evidence, mask = self._evidence, columns["mask",][index].tolist()
        if not mask[self._burn_in]:
            message = f"A sequence has no step at position {self._burn_in}."
            evidence.fail("SEQUENCE-anchor", None, message, "mask true there", f"mask {mask}")
            return None
        evidence.met("SEQUENCE-anchor", self._burn_in)
        outcome = self._judge_drawn_row(Row(columns, (index, self._burn_in)))
        if outcome is None or outcome.step.episode.unreliable:
            return outcome
        anchor = outcome.step
        times = range(anchor.t - self._burn_in, anchor.t - self._burn_in + len(mask))
        allowed = [anchor.episode.kept_step(t) for t in times]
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
            return outcome
        edge = None in allowed and allowed.count(None) < len(allowed) - 1
        evidence.met("SEQUENCE-consecutive", edge and len(evidence.ledger.episodes) > 1)
        evidence.met("SEQUENCE-mask", edge)
        for row, step in zip(rows, allowed, strict=True):
            if step is None:
                self._judge_padding(row, anchor)
            elif step is not anchor:
                self._judge_row(row, step)
        return outcome

    def _judge_padding(self, row: Row, anchor: FedStep) -> None:
        for path, array in row.columns.items():
            if path != ("weight",) and array[row.index].any():
                message = f"The sequence around step {anchor} has {'.'.join(path)} in its padding."
                self._evidence.fail("SEQUENCE-padding", anchor, message, 0, shown(array[row.index]))
        self._evidence.met("SEQUENCE-padding")
