"""A false row beside the truth, in words."""

from replayspec.conformance.audit import faults
from replayspec.conformance.audit.faults import Fault
from replayspec.conformance.audit.findings import Witness
from replayspec.conformance.audit.judges import telling
from replayspec.conformance.audit.judges.diagnose import Suspect
from replayspec.conformance.audit.record.tape import ACHIEVED


def witness_of(suspect: Suspect, fault: Fault) -> Witness:
    """The row beside the truth."""
    tape, reading = suspect.tape, suspect.evidence.reading
    row = telling.place(tape, suspect.node, "step" if suspect.steps else "frame").capitalize()
    if fault in (faults.STACK_EPISODE, faults.STACK_FRAMES) and suspect.wrong_stack:
        view, keys, node, nodes = suspect.wrong_stack
        drawn = (telling.frame_with(tape, view.leaf, key, node, brief=True) for key in keys)
        return Witness(row, "\n".join(telling.place(tape, n) for n in nodes), "\n".join(drawn))
    if fault in (faults.GOAL_SIDES, faults.GOAL_EPISODE):
        leaf, near = tape.goals[ACHIEVED], suspect.node
        goals = (
            telling.frame_with(tape, leaf, k[suspect.row, 0], near, True)
            for k in suspect.prints.goals
        )
        allowed = f"one goal: the env's own, or one achieved in episode {tape.episode[near]}"
        return Witness(
            row, allowed, f"the goal achieved at {', and at '.join(dict.fromkeys(goals))}"
        )
    if fault in (faults.ACTION, faults.CUT_ACTION) and reading.action and reading.action.change:
        taken = tape.action[
            suspect.evidence.pairs.path[suspect.pair, 0 if reading.action.arrives else 1]
        ]
        values = reading.action.change.expected(taken), suspect.drawn(reading.action.column)
        return Witness(row, *(f"action {telling.numbers(each)}" for each in values))
    if not suspect.evidence.pairs.obs_fits[suspect.pair]:
        parts = zip(suspect.frames.obs, suspect.prints.obs, strict=True)
        newest = [(view, keys[suspect.row, -1]) for view, keys in parts]
        told = [
            f"{v} is {telling.frame_with(tape, v.leaf, k, suspect.node, True)}" for v, k in newest
        ]
        return Witness(row, "every part of `obs` from that frame", "\n".join(told))
    if not suspect.steps:
        allowed = "no row: this frame ended its episode, and no step was taken from it"
        obs = telling.frame(tape, suspect.node)
        return Witness(row, allowed, f"obs       {obs}\nnext_obs  {_next_frame(suspect)}")
    return _of_target(suspect, row)


def _of_target(suspect: Suspect, row: str) -> Witness:
    tape, returns, truth = suspect.tape, suspect.evidence.reading.returns, suspect.truth
    reward = float(suspect.drawn(returns.reward.column)[0]) if returns.reward else truth.reward
    discount = float(suspect.drawn(returns.discount)[0]) if returns.discount else None
    true_discount = truth.discount if returns.discount or truth.terminated else None
    if not suspect.frames.next_obs or suspect.evidence.pairs.next_fits[suspect.pair]:
        words = "reward {:.5g}" + ", discount {:.5g}" * bool(returns.discount)
        both = words.format(truth.reward, true_discount), words.format(reward, discount)
    else:
        both = (
            f"next_obs is {telling.frame(tape, suspect.end)}",
            f"next_obs is {_next_frame(suspect)}",
        )
    if truth.terminated and discount is None:
        discount = 0
    return Witness(
        row,
        *both,
        telling.target(truth.reward, true_discount, telling.place(tape, suspect.end)),
        telling.target(reward, discount, _next_frame(suspect, brief=True)),
    )


def _next_frame(suspect: Suspect, brief: bool = False) -> str:
    if not suspect.frames.next_obs:
        return telling.place(suspect.tape, suspect.end)
    key = suspect.prints.next_obs[0][suspect.row, -1]
    return telling.frame_with(
        suspect.tape, suspect.frames.next_obs[0].leaf, key, suspect.end, brief
    )
