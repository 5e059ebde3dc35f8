"""The row's learning target: its reward, next observation, flags and discount."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.goals import judge_next_goal
from replayspec.conformance.buffers.judges.row import Row
from replayspec.conformance.buffers.judges.stacks import judge_next_stack
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.buffers.model.values import Task
from replayspec.spec.tree import Array

# Allows for a backend that sums and raises to powers in float32.
_TOLERANCE = 1e-5


@dataclass
class Window:
    """Judges the steps that one row spans."""

    evidence: Evidence
    row: Row
    step: FedStep
    goal: int | None
    """The `t` of the frame that supplied the goal, if the row is relabelled."""
    ends_at_goal: bool
    """Whether `compute_terminated` decides this row's ending."""

    def judge(self, *, stacks: bool) -> None:
        """Judge the row. Stacked parts are left out unless `stacks` holds."""
        step = self.step
        length = min(self.evidence.ledger.config.n_step, step.steps_left)
        successes = self._ask(Task.success, length) if self.ends_at_goal else []
        if success := any(successes):
            length = successes.index(True) + 1
        last = step.episode.steps[step.t + length - 1]
        if not self._judge_next_obs(last, stacks, success):
            return
        self._judge_reward(length)
        self._judge_ending(last, success if self.ends_at_goal else last.terminated)
        self.evidence.met("HER-termination", success)

    @property
    def _several(self) -> bool:
        return self.evidence.ledger.config.n_step > 1

    def _judge_next_obs(self, last: FedStep, stacks: bool, success: bool) -> bool:
        """Whether the rest can be judged, which it cannot if the window has another length."""
        evidence, step, t = self.evidence, self.step, last.t + 1
        ledger, frames = evidence.ledger, step.episode.frames
        final = last.steps_left == 1 and not step.episode.open
        symptom = "STORE-final-obs" if final else "STORE-next-obs"
        symptom = "NSTEP-next-obs" if self._several else symptom
        parts = [part for part in ledger.codebook.frame_parts if stacks or not part.stacked]
        if self._several and not parts:
            return False  # Its stacks are wrong, so nothing tells where the window stops.
        wrong = [p for p in parts if self.row.data("next_obs", p) != p.spell(frames[t])]
        if not wrong:
            evidence.met(symptom, parts and (not final or step.episode is not ledger.episodes[-1]))
            evidence.met("NSTEP-window", parts and t - step.t < ledger.config.n_step)
            judge_next_goal(evidence, self.row, step, self.goal, t)
            if stacks:
                judge_next_stack(evidence, self.row, step, t)
            return True

        number = ledger.codebook.read(wrong[0], self.row.data("next_obs", wrong[0]))
        allowed, actual = f"frame {step.episode.name}{t}", ledger.frame_name(number)
        if number is None and self.row.data("obs", wrong[0]) != wrong[0].spell(step.number):
            return True  # The whole field is damaged, which has been judged.
        blind = ledger.config.gamma == 0
        if self._several and number is not None and (blind or not self._has_reward(t - step.t)):
            if blind:
                ledger.note("gamma_0")
            message = f"The window of step {step} stops at the wrong step."
            evidence.fail(
                "HER-termination" if success else "NSTEP-window", step, message, allowed, actual
            )
            return False
        evidence.met(
            "NSTEP-window", t - step.t < ledger.config.n_step and self._has_reward(t - step.t)
        )
        evidence.fail(symptom, step, f"Step {step} has the wrong next_obs.", allowed, actual)
        return True

    def _rewards(self, length: int, recomputed: bool) -> list[float]:
        codebook, frames, t = self.evidence.ledger.codebook, self.step.episode.frames, self.step.t
        if not recomputed:
            return [codebook.reward(number) for number in frames[t : t + length]]
        return self._ask(Task.reward, length)

    def _ask(self, function: Callable[[Task, Any, Any], Array], length: int) -> list[Any]:
        """What a goal function says of each step in the window, for the goal in the row."""
        if not (goals := self.evidence.ledger.codebook.goals):
            return []
        frames, t, part = self.step.episode.frames, self.step.t, goals[0]
        goal = self.row.data("obs", goals[1])
        achieved = part.array(b"".join(map(part.spell, frames[t + 1 : t + 1 + length])))
        task = Task(len(part.field.shape))
        return list(function(task, achieved, part.array(goal * length)).tolist())

    def _sum(self, length: int, *, recomputed: bool) -> float:
        gamma, rewards = self.evidence.ledger.config.gamma, self._rewards(length, recomputed)
        return float(sum(gamma**i * reward for i, reward in enumerate(rewards)))

    def _allowed_reward(self, length: int) -> float:
        return self._sum(length, recomputed=self.goal is not None)

    def _has_reward(self, length: int) -> bool:
        exact = not self._several and self.goal is None
        return _close(
            self.row.get("reward"), self._allowed_reward(length), 0 if exact else 10 * length
        )

    def _judge_reward(self, length: int) -> None:
        evidence, step, actual = self.evidence, self.step, self.row.get("reward")
        hindsight = evidence.ledger.config.hindsight
        if self._has_reward(length):
            evidence.met("HER-reward", self.goal is not None)
            evidence.met("NSTEP-reward", length > 1)
            return
        allowed = self._allowed_reward(length)
        if self.goal is not None:
            symptom = "HER-reward"
        elif hindsight and _close(actual, self._sum(length, recomputed=True), 10 * length):
            symptom = "HER-originals"
        elif self._several:
            symptom = "NSTEP-reward"
        elif actual in map(evidence.ledger.codebook.reward, evidence.ledger.steps):
            symptom = "STORE-aligned"
        else:
            symptom = (
                "HER-originals"
                if hindsight and abs(actual - allowed) > 0.01
                else "STORE-exact-values"
            )
        goal = f" for the goal of frame {step.episode.name}{self.goal}"
        message = f"Step {step} has the wrong reward{goal * (self.goal is not None)}."
        evidence.fail(symptom, step, message, f"{allowed:.9g}", f"{actual:.9g}")

    def _judge_ending(self, last: FedStep, terminated: bool) -> None:
        evidence, row, step = self.evidence, self.row, self.step
        group = "NSTEP" if self._several else "STORE"
        flags, discount = f"{group}-flags", f"{group}-discount"
        if self.goal is not None:
            flags = discount = "HER-termination" if self.ends_at_goal else "HER-flags"
        edge = last.steps_left == 1 and not step.episode.open
        edge = edge and (last is not step or not self._several)
        edge = not self.ends_at_goal and (edge or self.goal == last.t + 1)

        evidence.expect(flags, step, "terminated", terminated, row.get("terminated"), edge)
        if (truncated := row.get("truncated")) is not None:
            evidence.expect(flags, step, "truncated", last.truncated, truncated, edge)
        if (actual := row.get("discount")) is None:
            evidence.excuse("rows have no discount", "STORE-discount")
            return
        allowed = 0.0 if terminated else evidence.ledger.config.gamma ** (last.t + 1 - step.t)
        actual = allowed if _close(actual, allowed, allowed) else actual
        evidence.expect(discount, step, "discount", allowed, actual, edge)


def _close(actual: float, allowed: float, scale: float) -> bool:
    return abs(actual - allowed) <= _TOLERANCE * scale
