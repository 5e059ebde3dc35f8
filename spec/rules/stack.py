"""STACK: frame stacks are what the agent saw."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="STACK-completes",
        statement="With stacking on, every call returns without an error.",
        why="Stacks reach across every edge that the storage has.",
        hint="Look at stacks that are longer than the episode or the buffer.",
        features=["stack"],
    ),
    Rule(
        id="STACK-shape",
        statement=(
            "A stacked field has the shape `(n, size, ...)`. Fields that `keys` leaves out, and "
            "goals under hindsight, are not stacked."
        ),
        why="A network reads its input by position.",
        hint="Check where the stack axis goes, and which fields get it.",
        features=["stack"],
    ),
    Rule(
        id="STACK-frames",
        statement=(
            "A stack holds the episode's last `size` frames, oldest first, and ends with the "
            "step's own frame."
        ),
        why="The learner must see what the policy saw.",
        hint="The order may be reversed or shifted, or the index may not wrap.",
        features=["stack"],
    ),
    Rule(
        id="STACK-padding",
        statement=(
            "Positions before an episode's first frame hold that frame (`repeat`) or zeros "
            "(`zeros`)."
        ),
        why=(
            "Padding that differs from the env's shows the learner states that the policy never "
            "meets."
        ),
        hint="`pad` may be ignored.",
        features=["stack"],
    ),
    Rule(
        id="STACK-same-episode",
        statement="No stack holds a frame of another episode.",
        why="A stack across a reset shows a motion that never happened.",
        hint=("The walk back may stop at terminations only, or step into another env's slots."),
        features=["stack"],
        reports=[
            "https://github.com/google/dopamine/issues/213",
            "https://github.com/pytorch/rl/pull/1953",
        ],
    ),
    Rule(
        id="STACK-eviction",
        statement=(
            "A kept step's stack holds its true earlier frames, even if their own steps are gone."
        ),
        why="Padding there makes the middle of an episode look like its start.",
        hint=("Keep `size - 1` more frames than steps, or withhold those steps and declare it."),
        features=["stack"],
    ),
    Rule(
        id="STACK-next-obs",
        statement="`next_obs` is the stack that the agent saw after the window's last step.",
        why="The target network must see the same kind of input as the online one.",
        hint=("Stacking a separate column of next observations pads with frame 1, not frame 0."),
        features=["stack"],
    ),
)
