"""STORE: is the row's step still kept, and are its own values intact?"""

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.row import Row, shown
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.buffers.model.values import Part
from replayspec.conformance.buffers.play.columns import Columns, as_declared
from replayspec.spec.tree import Array


def judge_dtypes(evidence: Evidence, columns: Columns) -> Columns:
    """Require the declared dtypes, and return the columns in them."""
    codebook, declared = evidence.ledger.codebook, dict(columns)
    for name, parts in codebook.fields.items():
        for part in parts:
            path = (name, *part.path)
            declared[path] = judge_dtype(evidence, ".".join(path), columns[path], part)
    return declared


def judge_dtype(evidence: Evidence, name: str, array: Array, part: Part) -> Array:
    """Require one array's declared dtype, and return it in that."""
    if array.dtype == part.field.dtype:
        evidence.met("STORE-dtypes")
        return array
    message = f"{name} came back in another dtype."
    evidence.fail("STORE-dtypes", None, message, part.field.dtype, array.dtype)
    return as_declared(array, part)


def judge_presence(evidence: Evidence, step: FedStep, *, drawn: bool) -> bool:
    """Whether the step is one that the buffer may return, or may have drawn."""
    retention = evidence.ledger.retention
    evidence.met("STORE-real-rows")
    if step.gone and not retention.may_linger(step):
        message = f"Step {step} came back, but it should be gone."
        evidence.fail("STORE-eviction", step, message, "a kept step", step)
        return False
    evidence.met("STORE-eviction", retention.gone)
    if drawn and (reason := retention.withholds(step)):
        message = f"Step {step} was drawn, though the profile withholds it under {reason!r}."
        evidence.fail("SAMPLE-every-step", step, message, "a step that is not withheld", step)
        return False
    return True


def judge_own_values(evidence: Evidence, row: Row, step: FedStep) -> None:
    """The action, the extras, and the parts of the observation that no option rewrites."""
    codebook = evidence.ledger.codebook
    unstacked = [part for part in codebook.frame_parts if not part.stacked]
    for name, parts in (
        ("obs", unstacked),
        ("action", codebook.action),
        ("extras", codebook.extras),
    ):
        for part in parts:
            if row.data(name, part) != part.spell(step.number):
                _explain(evidence, row, step, name, part)
    evidence.met("STORE-aligned", len(evidence.ledger.steps) > 1)
    evidence.met("STORE-exact-values")
    evidence.met("STORE-extras", codebook.extras)


def _explain(evidence: Evidence, row: Row, step: FedStep, name: str, part: Part) -> None:
    ledger, where = evidence.ledger, ".".join((name, *part.path))
    number = ledger.codebook.read(part, row.data(name, part))
    if number is None:
        symptom, message = "STORE-exact-values", f"The {where} of step {step} has changed."
        allowed, actual = shown(part.array(part.spell(step.number))), shown(row.value(name, part))
    else:
        symptom, message = "STORE-aligned", f"The row of step {step} has another step's {where}."
        allowed, actual = f"that of {step}", f"that of {ledger.frame_name(number)}"
    evidence.fail("STORE-extras" if name == "extras" else symptom, step, message, allowed, actual)
