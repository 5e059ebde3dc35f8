"""SAVE: checkpoints."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="SAVE-completes",
        statement="`save`, `load`, and every call on the loaded buffer, return without an error.",
        why="A checkpoint that does not load loses the run.",
        hint=(
            "Look at empty and exactly full buffers, and at a path that already holds a checkpoint."
        ),
        features=["save"],
        reports=["https://github.com/pytorch/rl/issues/3056"],
    ),
    Rule(
        id="SAVE-contents",
        statement=(
            "A loaded buffer holds the saved steps, once each, and goes on to keep and evict the "
            "same ones."
        ),
        why="A resumed run must learn from the same data.",
        hint="The cursor or the fill level may be lost, or a queue of pending steps.",
        features=["save"],
        reports=[
            "https://github.com/instadeepai/flashbax/issues/66",
            "https://github.com/danijar/dreamerv3/issues/103",
        ],
    ),
    Rule(
        id="SAVE-episodes",
        statement=(
            "A loaded buffer keeps every id and boundary. Open episodes go on, and no id is reused."
        ),
        why="Checkpoints are taken in mid-episode.",
        hint="Counters, open episodes or earlier frames may be left out of the file.",
        features=["save"],
    ),
    Rule(
        id="SAVE-priorities",
        statement=(
            "A loaded buffer has the saved priorities, and the largest that any step has held."
        ),
        why="Otherwise a resumed run forgets what it had left to learn.",
        hint="Loading may add the steps again, as new ones.",
        features=["save", "priority"],
        reports=["https://github.com/pytorch/rl/issues/3056"],
    ),
    Rule(
        id="SAVE-hindsight",
        statement="A loaded buffer relabels as the saved one did.",
        why="Relabelling that stops raises no error. The agent only stops improving.",
        hint=(
            "Loading may break the sharing of arrays between parts, or lose the episodes' bounds."
        ),
        features=["save", "hindsight"],
    ),
    Rule(
        id="SAVE-exact-resume",
        statement="Given the same calls, a loaded buffer returns the same rows as the saved one.",
        why="A resumed run should be the run that was interrupted.",
        hint=("The generator's state may not be saved, or the steps may come back in other slots."),
        features=["save", "seed"],
    ),
    Rule(
        id="SAVE-leaves-original",
        statement="`save` changes nothing in the buffer.",
        why="Training goes on after a checkpoint.",
        hint="Saving may close open episodes or flush a queue.",
        features=["save"],
    ),
)
