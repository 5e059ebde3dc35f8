"""HER: where did the row's goal come from?"""

from typing import Literal

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.row import Row
from replayspec.conformance.buffers.model.records import FedStep

_STRATEGY_RULES = {"future": "HER-future", "final": "HER-final", "episode": "HER-kept-goal"}


def judge_goal(evidence: Evidence, row: Row, step: FedStep) -> int | Literal["wrong"] | None:
    """The `t` of the frame that supplied the goal, or `None` if the row is not relabelled."""
    ledger, codebook, episode = evidence.ledger, evidence.ledger.codebook, step.episode
    if not ledger.config.hindsight or not codebook.goals:
        return None
    achieved, desired = codebook.goals
    goal = row.data("obs", desired)
    if goal == desired.spell(step.number):
        return None

    number = codebook.read(achieved, goal)
    owner, t = ledger.frames.get(-1 if number is None else number, (None, 0))
    strategy = ledger.config.hindsight.strategy
    may_be_kept = episode.unreliable and strategy == "episode" and t > 0
    if owner is not episode:
        symptom, message = "HER-same-episode", "a goal that its episode never achieved"
    elif t in ledger.goal_times(step) or may_be_kept:
        evidence.met("HER-same-episode", len(ledger.episodes) > 1 and ledger.retention.gone)
        evidence.met(_STRATEGY_RULES[strategy], len(episode.steps) > 1)
        return t
    else:
        symptom, message = _STRATEGY_RULES[strategy], f"a goal that {strategy!r} does not allow"

    times = ledger.goal_times(step)
    span = dict.fromkeys(f"{episode.name}{each}" for each in (times[0], times[-1]))
    if number is not None:
        actual = f"the goal achieved in frame {ledger.frame_name(number)}"
    elif (other := codebook.read(desired, goal)) is not None:
        actual = f"the desired goal of frame {ledger.frame_name(other)}"
    else:
        actual = ledger.frame_name(None)
    allowed = f"the goal achieved in frame {' to '.join(span)}"
    evidence.fail(symptom, step, f"Step {step} was given {message}.", allowed, actual)
    return "wrong"


def judge_next_goal(evidence: Evidence, row: Row, step: FedStep, goal: int | None, t: int) -> None:
    """The goal in `next_obs`, which is frame `t`."""
    if not (goals := evidence.ledger.codebook.goals):
        return
    achieved, desired = goals
    frames = step.episode.frames
    allowed = desired.spell(frames[t]) if goal is None else achieved.spell(frames[goal])
    if row.data("next_obs", desired) == allowed:
        evidence.met("HER-both-observations", goal is not None)
        return
    message = f"Step {step} has different goals in obs and next_obs."
    wanted = "the stored goal, as in obs" if goal is None else "the new goal, as in obs"
    evidence.fail("HER-both-observations", step, message, wanted, "another goal")
