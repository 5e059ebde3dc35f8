"""SAMPLE: ways of drawing that differ from the default, and declaring them."""

from replayspec.spec.rules.calls import batches, given, play, rows, sample, update_priorities
from replayspec.spec.rules.rule import Example, Rule

RULES = (
    Rule(
        id="SAMPLE-any-size",
        about="calls",
        statement="`sample(n)` works as soon as one step is stored, for every `n` from 1 up.",
        why="A learner must otherwise wait, or know the limit.",
        hint="The buffer may draw without replacement, or wait for a whole episode.",
        level="SHOULD",
        split_from=[
            "SAMPLE-completes",
            "STACK-completes",
            "NSTEP-completes",
            "PRIORITY-completes",
            "HER-completes",
            "SEQUENCE-completes",
        ],
        examples=[
            Example(
                "One step fills a batch of three.",
                given(),
                [play([1, 2]), batches(3)],
                rows(obs=[[1, 1, 1]]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-edges",
        about="presence",
        statement=(
            "A step can be drawn as soon as it is added, with its full window, unless the profile "
            "withholds it."
        ),
        why="The learner otherwise sees the newest experience a little later.",
        hint="The buffer may wait for the next frame, a full window or the episode's end.",
        level="SHOULD",
        axes=["withheld", "pending"],
        split_from=["SAMPLE-every-step"],
        examples=[
            Example(
                "The newest step of an open episode is drawn.",
                given(),
                [play([1, 2, 3]), sample()],
                rows(obs=[1, 2], next_obs=[2, 3]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-truncated-step",
        about="presence",
        statement="The last step of an episode that was truncated or cut can be drawn.",
        why=(
            "A buffer that keeps no final frame has to leave it out. Nothing sets that step apart, "
            "so little is lost."
        ),
        hint="`next_obs` may be read from the following slot.",
        level="SHOULD",
        split_from=["SAMPLE-every-step", "NSTEP-window"],
        examples=[
            Example(
                "Step 2 is drawn, with the frame at which time ran out.",
                given(),
                [play([1, 2, 3], end="truncated"), play([11, 12]), sample()],
                rows(obs=[1, 2, 11], next_obs=[2, 3, 12]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-replacement",
        about="independence",
        statement=(
            "Rows are drawn independently and with replacement, or stratified if the profile "
            "declares so."
        ),
        why="A batch that is spread more evenly has the same mean, and less variance.",
        hint="Rows may be drawn without replacement, stratified, or in fixed shares.",
        level="SHOULD",
        axes=["draws"],
        split_from=["SAMPLE-independent"],
        examples=[
            Example(
                "Half of all batches of two hold one step twice.",
                given(),
                [play([1, 2, 3]), batches(2)],
                rows(obs=[[1, 1], [1, 2], [2, 1], [2, 2]], chance=["1/4", "1/4", "1/4", "1/4"]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-equal-shares",
        about="frequency",
        statement=(
            "Without priorities, a step is no likelier for being in a short episode, or in an env "
            "with few steps."
        ),
        why=(
            "Equal shares for envs or episodes weight the loss mildly, and leave every target "
            "right."
        ),
        hint="An env or an episode may be drawn first, and then one of its steps.",
        level="SHOULD",
        without=["priority"],
        axes=["uniform_over"],
        split_from=["SAMPLE-uniform"],
        examples=[
            Example(
                "A step that is alone in its env and episode is no likelier than the others.",
                given(num_envs=2),
                [play([1, 2, 3, 4]), play([11, 12], env=1), sample()],
                rows(obs=[1, 2, 3, 11], chance=["1/4", "1/4", "1/4", "1/4"]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-default-axes",
        about="frequency",
        statement="A buffer behaves as the default of each axis that its profile leaves out.",
        why=(
            "The difference is one that an axis describes, so it is harmless. Declaring it lets "
            "the suite check it exactly."
        ),
        hint="The report prints the profile that fits.",
        level="SHOULD",
        split_from=["PRIORITY-new-step", "PRIORITY-duplicates", "HER-goal-choice", "HER-share"],
        examples=[
            Example(
                "By default a new step gets the largest priority so far, though its owner is gone.",
                given(capacity=2, priority={"alpha": 1, "epsilon": 0}),
                [play([1, 2, 3]), update_priorities([1], [3]), play([3, 4]), sample()],
                rows(obs=[2, 3], chance=["1/4", "3/4"]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-as-declared",
        about="frequency",
        statement="Each axis that the profile declares holds, in both directions.",
        why="People who read the profile rely on it.",
        hint="Correct the axis, or leave it out.",
        split_from=["SAMPLE-every-step", "STORE-eviction", "SAMPLE-independent", "SAMPLE-uniform"],
        examples=[
            Example(
                "With nothing withheld, the oldest and the newest step both come.",
                given(capacity=2),
                [play([1, 2, 3, 4]), sample()],
                rows(obs=[2, 3]),
            )
        ],
    ),
)
