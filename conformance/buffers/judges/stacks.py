"""STACK: is each stack what the agent saw?"""

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.row import Row
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.buffers.model.values import Part


def judge_stack(evidence: Evidence, row: Row, step: FedStep) -> bool:
    """Whether the stacks in `obs` are right."""
    ledger, episode = evidence.ledger, step.episode
    times = range(step.t - ledger.config.lookback, step.t + 1)
    for part in (part for part in ledger.codebook.obs if part.stacked):
        actual, allowed = row.stack("obs", part), _expected(evidence, part, step, step.t)
        if actual != allowed:
            place = max(i for i, frame in enumerate(actual) if frame != allowed[i])
            symptom = _symptom(
                evidence, step, times[place], ledger.codebook.read(part, actual[place])
            )
            _fail(evidence, symptom, step, "obs", part, allowed, actual)
            return False
    if ledger.config.stack:
        withheld = ledger.profile.withheld
        if "padded_stacks" in withheld:
            evidence.excuse("padded stacks are withheld", "STACK-padding")
            evidence.met("STACK-same-episode", times[0] == 0 and step.serial > step.t)
        if "evicted_stacks" in withheld:
            lost = "STACK-eviction", "UPDATE-history", "EPISODE-survives-clear"
            evidence.excuse("stacks that lost a frame are withheld", *lost)
        evidence.met("STACK-shape")
        evidence.met("STACK-frames", step.t > 0)
        evidence.met("STACK-padding", times[0] < 0)
        evidence.met("STACK-same-episode", times[0] < 0 and step.serial > step.t)
        evidence.met("STACK-eviction", not episode.kept_step(max(times[0], 0)))
        evidence.met("UPDATE-history", max(times[0], 0) not in episode.steps)
    return True


def judge_next_stack(evidence: Evidence, row: Row, step: FedStep, t: int) -> None:
    """The stacks in `next_obs`, which end with frame `t`."""
    for part in (part for part in evidence.ledger.codebook.obs if part.stacked):
        actual, allowed = row.stack("next_obs", part), _expected(evidence, part, step, t)
        if actual != allowed:
            _fail(evidence, "STACK-next-obs", step, "next_obs", part, allowed, actual)
        evidence.met("STACK-next-obs", len(allowed) > 1)


def _expected(evidence: Evidence, part: Part, step: FedStep, newest: int) -> list[bytes]:
    config, frames = evidence.ledger.config, step.episode.frames
    zeros = config.stack and config.stack.pad == "zeros"
    return [
        bytes(part.field.nbytes) if t < 0 and zeros else part.spell(frames[max(t, 0)])
        for t in range(newest - config.lookback, newest + 1)
    ]


def _symptom(evidence: Evidence, step: FedStep, t: int, number: int | None) -> str:
    """What it means that the position for frame `t` holds frame `number`."""
    episode = step.episode
    owner = None if number is None else evidence.ledger.frames.get(number)
    foreign = owner is not None and owner[0] is not episode
    if t == step.t:
        return "STACK-frames"
    if foreign and (t < 0 or episode.kept_step(t) or t not in episode.steps):
        return "STACK-same-episode"
    if max(t, 0) not in episode.steps:
        return "UPDATE-history"
    if episode.steps[max(t, 0)].cleared:
        return "EPISODE-survives-clear"
    if not episode.kept_step(max(t, 0)):
        return "STACK-eviction"
    return "STACK-padding" if t < 0 else "STACK-frames"


def _fail(
    evidence: Evidence,
    symptom: str,
    step: FedStep,
    name: str,
    part: Part,
    allowed: list[bytes],
    actual: list[bytes],
) -> None:
    ledger = evidence.ledger

    def names(stack: list[bytes]) -> str:
        read = ledger.codebook.read
        return ", ".join(ledger.frame_name(read(part, f)) if any(f) else "zeros" for f in stack)

    message = f"Step {step} has the wrong stack in {'.'.join((name, *part.path))}."
    evidence.fail(symptom, step, message, names(allowed), names(actual))
