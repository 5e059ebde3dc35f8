"""SEQUENCE: runs of steps for recurrent learners."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="SEQUENCE-completes",
        statement=(
            "`sample_sequences` returns `(n, burn_in + length, ...)` arrays and a `mask`, without"
            " an error, however short the episodes are."
        ),
        why="Eviction leaves stubs shorter than any sequence.",
        hint="Look at episodes, and buffers, that are shorter than the sequence.",
        features=["sequences"],
        reports=["https://github.com/pytorch/rl/issues/1969"],
    ),
    Rule(
        id="SEQUENCE-anchor",
        statement="Position `burn_in` always holds a step that can be drawn.",
        why="Learning starts there, and its `step_id` is the sequence's handle.",
        hint="A short burn-in may be left-aligned, not padded in front.",
        features=["sequences"],
    ),
    Rule(
        id="SEQUENCE-start",
        statement="The step at position `burn_in` is drawn as `sample` draws it.",
        why="Drawing only whole windows leaves out the steps near an episode's ends.",
        hint="Sequences may be shifted to fit, drawn episode first, or ignore priorities.",
        features=["sequences"],
    ),
    Rule(
        id="SEQUENCE-consecutive",
        statement=(
            "Every other step of a sequence is the kept step of the same episode at that distance"
            " in time."
        ),
        why=("A recurrent state that runs across a seam is a state that the agent never had."),
        hint=(
            "In a full buffer the newest step lies next to the oldest, with no flag between them."
        ),
        features=["sequences"],
        reports=["https://github.com/pytorch/rl/pull/2225"],
    ),
    Rule(
        id="SEQUENCE-mask",
        statement="`mask` is true wherever the episode has a kept step at that position.",
        why="A masked step is lost to the loss, or to the burn-in.",
        hint="The mask may end before the last step, or at the end of the array.",
        features=["sequences"],
    ),
    Rule(
        id="SEQUENCE-padding",
        statement="Where `mask` is false, every field is zero.",
        why="Masked values still pass through the network, and stale ids name real steps.",
        hint="Padding may repeat a step, or leave some fields unmasked.",
        features=["sequences"],
    ),
    Rule(
        id="SEQUENCE-rows",
        statement=(
            "Each position holds that step's ordinary row, with its stacks and its n-step window."
        ),
        why="A sequence is the same data in another shape.",
        hint="Sequences may be read by separate code that leaves an option out.",
        features=["sequences"],
    ),
    Rule(
        id="SEQUENCE-weight",
        statement=(
            "`weight` has one value for each sequence: that of the step at position `burn_in`."
        ),
        why="That step's chance is the sequence's chance.",
        hint="It may be taken from position 0.",
        features=["sequences", "priority"],
    ),
)
