"""Does every row that should come, come?"""

import math
from collections import Counter
from collections.abc import Sequence

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.batches import Outcome
from replayspec.conformance.buffers.judges.statistics import PATIENCE
from replayspec.conformance.buffers.model.ledger import Ledger
from replayspec.conformance.buffers.model.records import FedEpisode

# Rarer rows take too many draws to wait for.
_RAREST = 1 / 128
# Stored copies need not hold every goal, so any will do. No frame 0 ever supplies one.
_ANY_GOAL = 0


def relabelled_share(ledger: Ledger, n: int) -> float | None:
    """The chance that a row in a batch of `n` is relabelled, if the profile fixes one."""
    if not ledger.config.hindsight or ledger.profile.relabelling == "episode":
        return None
    probability = ledger.config.hindsight.probability
    return _floor(n * probability) / n if ledger.profile.relabelling == "batch" else probability


def _floor(value: float) -> int:
    return math.floor(value + 1e-9)


class Coverage:
    """Waits for each step and, under hindsight, for each of its goals."""

    def __init__(self, evidence: Evidence, batch_size: int, symptom: str) -> None:
        self._evidence, self._symptom = evidence, symptom
        ledger = evidence.ledger
        chances = ledger.chances() if ledger.retention.is_certain() else {}
        self._steps = {step: chance for step, chance in chances.items() if chance >= _RAREST}
        self._outcomes: dict[Outcome, float] = {}
        self._stored = ledger.profile.relabelling == "stored"
        self._share = share = relabelled_share(ledger, batch_size)
        if share is not None:
            for step, chance in self._steps.items():
                times = [_ANY_GOAL] if self._stored else ledger.goal_times(step)
                self._outcomes[Outcome(step)] = chance * (1 - share)
                self._outcomes |= {Outcome(step, t): chance * share / len(times) for t in times}
            self._outcomes = {
                o: chance for o, chance in self._outcomes.items() if chance >= _RAREST
            }
        self._awaited_goals = Counter(outcome.goal is not None for outcome in self._outcomes)
        self._several = len(self._steps) > 1
        self._draws, self._relabelled, self._original = 0, False, False

    def see(self, outcomes: Sequence[Outcome]) -> None:
        """Take in one batch."""
        self._draws += len(outcomes)
        for step, goal in set(outcomes):
            self._steps.pop(step, None)
            self._outcomes.pop(Outcome(step, _ANY_GOAL if self._stored and goal else goal), None)
            self._relabelled |= goal is not None
            self._original |= goal is None

    def is_waiting(self) -> bool:
        """Whether some row has not come yet, and that may still be luck."""
        chances = [*self._steps.values(), *self._outcomes.values()]
        return bool(chances) and self._draws * min(chances) < PATIENCE

    def judge(self) -> None:
        """Call once nothing is waited for."""
        evidence, draws = self._evidence, f"not once in {self._draws} draws"
        for step, chance in self._steps.items():
            message = f"Step {step} is kept, but is never drawn."
            evidence.fail(self._symptom, step, message, f"a chance of {chance:.3g}", draws)
            return
        evidence.met(self._symptom, self._several and self._symptom != "SEQUENCE-start")
        for (step, goal), chance in self._outcomes.items():
            if goal is None:
                symptom, message = "HER-originals", f"Step {step} never comes with its own goal."
            elif self._relabelled and self._stored:
                symptom, message = "HER-share", f"Step {step} is never relabelled."
            elif self._relabelled:
                symptom = "HER-goal-choice"
                message = f"Step {step} never gets the goal of frame {step.episode.name}{goal}."
            else:
                symptom, message = "HER-relabels", "No row is relabelled."
            evidence.fail(symptom, step, message, f"a chance of {chance:.3g}", draws)
        if self._relabelled and self._share == 0:
            message = "A row is relabelled at probability 0."
            evidence.fail("HER-share", None, message, "none", "some")
        if self._relabelled and self._share == 1 and self._original:
            message = "A row keeps its goal at probability 1."
            evidence.fail("HER-share", None, message, "none", "some")
        evidence.met("HER-relabels", self._relabelled)
        evidence.met("HER-originals", self._relabelled and self._awaited_goals[False])


def judge_declared_relabelling(evidence: Evidence, outcomes: Sequence[Outcome]) -> None:
    """Hold a backend that relabels a fixed share of rows or of episodes to that share."""
    ledger = evidence.ledger
    if not ledger.config.hindsight or ledger.profile.relabelling == "row":
        return
    if ledger.profile.relabelling == "stored":
        _judge_copies(evidence, outcomes, ledger.config.hindsight.probability)
        return
    units: dict[int, list[bool]] = {0: [outcome.goal is not None for outcome in outcomes]}
    if ledger.profile.relabelling == "episode":
        evidence.excuse("goals are chosen for whole episodes", "HER-goal-choice")
        goals: dict[FedEpisode, set[int | None]] = {}
        for step, goal in outcomes:
            goals.setdefault(step.episode, set()).add(goal)
        units = {}
        for episode, chosen in goals.items():
            units.setdefault(episode.env, []).append(chosen != {None})
            if len(chosen) > 1 and all(goal is None or goal >= 0 for goal in chosen):
                message = f"Rows of episode {episode.name} have different goals in one batch."
                evidence.fail(
                    "HER-independent", None, message, "one goal, as declared", len(chosen)
                )
            evidence.met("HER-originals", chosen == {None})
    evidence.met("HER-independent")
    for relabelled in units.values():
        allowed = _floor(len(relabelled) * ledger.config.hindsight.probability)
        if sum(relabelled) != allowed:
            unit = "episodes of one env" if ledger.profile.relabelling == "episode" else "rows"
            message = f"Of {len(relabelled)} drawn {unit}, the wrong number is relabelled."
            symptom = "HER-share" if any(relabelled) else "HER-relabels"
            evidence.fail(symptom, None, message, allowed, sum(relabelled))
        evidence.met("HER-share", allowed)


def _judge_copies(evidence: Evidence, outcomes: Sequence[Outcome], probability: float) -> None:
    evidence.excuse("goals are chosen once, and stored", "HER-goal-choice")
    for step, goals in Counter(o.step for o in set(outcomes) if o.goal and o.goal > 0).items():
        if goals / (goals + 1) > probability + 1e-9:
            message = f"Step {step} has more goals than stored copies."
            allowed = f"at most {probability / (1 - probability):.0f}, as declared"
            evidence.fail("HER-independent", step, message, allowed, goals)
        evidence.met("HER-independent")
