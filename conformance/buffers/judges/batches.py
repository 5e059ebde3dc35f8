"""Passing each row of a batch before every judge."""

from typing import NamedTuple

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.goals import judge_goal
from replayspec.conformance.buffers.judges.ids import Ids
from replayspec.conformance.buffers.judges.row import Row, identify
from replayspec.conformance.buffers.judges.stacks import judge_stack
from replayspec.conformance.buffers.judges.stored import (
    judge_dtypes,
    judge_own_values,
    judge_presence,
)
from replayspec.conformance.buffers.judges.weights import Weights
from replayspec.conformance.buffers.judges.window import Window
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.buffers.play.columns import Columns, row_keys

_WRONG_GOAL = -1


class Outcome(NamedTuple):
    """What one draw gave."""

    step: FedStep
    goal: int | None = None
    """The `t` of the frame that supplied a new goal."""


class BatchJudge:
    """Judges batches for as long as nothing is written. Equal rows are judged once."""

    def __init__(self, evidence: Evidence, ids: Ids, goal_termination: bool) -> None:
        self._evidence, self._ids, self._goal_termination = evidence, ids, goal_termination
        self._weights = Weights(evidence)
        self._judged: dict[bytes, Outcome | None] = {}

    def judge(self, columns: Columns, beta: float | None, *, scale: bool) -> list[Outcome] | None:
        """The outcome of each draw, or `None` if some row should not be there at all."""
        keys = row_keys(columns, len(columns["reward",]))
        fresh = {key: index for index, key in enumerate(keys) if key not in self._judged}
        if fresh:
            declared = judge_dtypes(self._evidence, columns)
            self._judged |= {key: self._judge_draw(declared, index) for key, index in fresh.items()}
        outcomes = [outcome for key in keys if (outcome := self._judged[key])]
        if len(outcomes) < len(keys):
            return None
        steps = [outcome.step for outcome in outcomes]
        self._weights.judge(columns.get(("weight",)), steps, beta, scale=scale)
        self._weights.judge_chances(columns.get(("chance",)), steps)
        return outcomes

    def _judge_draw(self, columns: Columns, index: int) -> Outcome | None:
        return self._judge_drawn_row(Row(columns, index))

    def _judge_drawn_row(self, row: Row) -> Outcome | None:
        step = identify(self._evidence, row)
        if step is None or not judge_presence(self._evidence, step, drawn=True):
            return None
        return self._judge_row(row, step)

    def _judge_row(self, row: Row, step: FedStep) -> Outcome:
        evidence = self._evidence
        judge_own_values(evidence, row, step)
        self._ids.judge(row, step)
        stacks = judge_stack(evidence, row, step)
        goal = judge_goal(evidence, row, step)
        if goal == "wrong":
            return Outcome(step, _WRONG_GOAL)
        ends_at_goal = self._goal_termination and goal is not None
        Window(evidence, row, step, goal, ends_at_goal).judge(stacks=stacks)
        return Outcome(step, goal)
