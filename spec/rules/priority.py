"""PRIORITY: chances and importance weights."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="PRIORITY-completes",
        statement="With priorities on, every call returns without an error.",
        why="Sum trees have their own edges.",
        hint=(
            "Look at capacities of 1 or not a power of two, at priorities of 0, and at repeated "
            "ids."
        ),
        features=["priority"],
    ),
    Rule(
        id="PRIORITY-proportional",
        statement=(
            "A step's priority is `abs(value) + epsilon`, and its chance is proportional to that "
            "priority to the power `alpha`."
        ),
        why="The weights correct for exactly this distribution and no other.",
        hint=("`alpha` may be applied twice or never, or each env may be drawn from separately."),
        features=["priority"],
    ),
    Rule(
        id="PRIORITY-weights",
        statement=(
            "The weights of a batch are proportional to each row's chance to the power `-beta`."
        ),
        why="Wrong weights leave the bias that they exist to remove.",
        hint=(
            "Check `abs`, where `epsilon` is added, `alpha`, the sign of `beta`, and which step "
            "an update reaches."
        ),
        features=["priority"],
    ),
    Rule(
        id="PRIORITY-normalized",
        statement=(
            "Weights are divided by the largest that any kept step would have (`buffer`), or by "
            "the largest in the batch (`batch`)."
        ),
        why="The divisor scales the learning rate.",
        hint=("The smallest priority may be stale: that of an evicted, updated or empty slot."),
        features=["priority"],
    ),
    Rule(
        id="PRIORITY-beta",
        statement="`sample(n, beta=)` uses that `beta`, for that call only.",
        why="Learners anneal `beta` towards 1.",
        hint="The argument may be ignored, kept, or taken for unset when it is 0.",
        features=["beta"],
    ),
    Rule(
        id="PRIORITY-new-step",
        statement=(
            "A new step gets the largest priority that any step has held, and never less than 1."
        ),
        why="Each step should be replayed at least once soon after it arrives.",
        hint=(
            "The largest may be stored with `alpha` applied, be taken over kept steps only, or "
            "the slot may keep its old priority."
        ),
        features=["priority"],
        reports=["https://github.com/pytorch/rl/pull/3925"],
    ),
    Rule(
        id="PRIORITY-duplicates",
        statement=(
            "If one call names a step more than once, only the last value counts, also towards "
            "the largest priority."
        ),
        why="Batches are drawn with replacement, so most updates hold duplicates.",
        hint="A vectorised tree update may add both differences, or keep the first value.",
        features=["priority"],
    ),
    Rule(
        id="PRIORITY-late-update",
        statement="An update for an evicted step is ignored, also for the largest priority.",
        why="Actors keep adding while the learner works on a batch.",
        hint=("The id may be reduced to a slot without checking that the step is still there."),
        features=["priority"],
    ),
    Rule(
        id="PRIORITY-fresh-handles",
        statement="A step keeps its `step_id`, and no later step gets it.",
        why="With a reused handle, a late update silently sets another step's priority.",
        hint=("The handle is probably a slot. Add the number of times that the slot was written."),
        features=["priority"],
        level="SHOULD",
    ),
    Rule(
        id="PRIORITY-no-drift",
        statement=(
            "Chances depend on the current priorities only, however many updates of whatever size"
            " came before."
        ),
        why="Rounding errors build up until empty slots are drawn.",
        hint=(
            "Recompute each node of the sum tree from its children, rather than adding differences."
        ),
        features=["priority"],
        reports=["https://github.com/instadeepai/flashbax/issues/52"],
    ),
)
