"""UPDATE: appending one buffer to another."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="UPDATE-completes",
        statement=(
            "`update(other)`, and every call after it, returns without an error, whatever either "
            "buffer holds."
        ),
        why="Workers hand over buffers that are empty, full or in mid-episode.",
        hint=("Look at an empty source, and at one with more steps than the target has room left."),
        features=["update"],
    ),
    Rule(
        id="UPDATE-single-frames",
        statement="`update` copies single frames, whatever the stacking.",
        why="A stack stored where a frame belongs is stacked again on every read.",
        hint="The source may be read through the path that stacks.",
        features=["update", "stack"],
        reports=["https://github.com/thu-ml/tianshou/issues/153"],
    ),
    Rule(
        id="UPDATE-all-steps",
        statement="Every kept step of the source arrives, once, in the env of the same number.",
        why="Lost or doubled steps change what the agent learns from.",
        hint="An exactly full source has its cursor at 0, like an empty one.",
        features=["update"],
    ),
    Rule(
        id="UPDATE-order",
        statement=(
            "Copies arrive oldest first, after the target's own steps, and are evicted in that "
            "order."
        ),
        why="Otherwise the newest experience is the first to go.",
        hint="The source may be read in slot order.",
        features=["update"],
    ),
    Rule(
        id="UPDATE-no-splice",
        statement="The target's open episodes are closed first, and the copies arrive closed.",
        why=("Otherwise stacks, windows and goals run from one buffer's episode into the other's."),
        hint="Neither seam has a flag, so both must be marked.",
        features=["update"],
    ),
    Rule(
        id="UPDATE-history",
        statement="Copies keep their own `t` and their earlier frames.",
        why="An episode whose start was evicted does not begin at its oldest kept step.",
        hint="Copies may be added as if each episode began there.",
        features=["update"],
        reports=["https://github.com/thu-ml/tianshou/issues/549"],
    ),
    Rule(
        id="UPDATE-new-ids",
        statement="Copies get new ids: each step its own, and each episode one.",
        why="The source's ids already name other things in the target.",
        hint="Id columns may be copied with the rest.",
        features=["update"],
    ),
    Rule(
        id="UPDATE-priority",
        statement="Copies get a new step's priority in the target.",
        why="The source's priorities came from another learner, on another scale.",
        hint="Priorities may be copied, or the tree may not be told of the new steps.",
        features=["update", "priority"],
    ),
    Rule(
        id="UPDATE-rows",
        statement="A copied step gives the same row as if it had been added.",
        why="Merged data must be the same data.",
        hint=(
            "The source may be read through the path that sums windows or relabels, or a column "
            "may be left out."
        ),
        features=["update"],
    ),
    Rule(
        id="UPDATE-source-unchanged",
        statement="The source is unchanged, and its open episodes go on.",
        why="The worker keeps collecting into it.",
        hint=(
            "The source may be closed, emptied or left with an option switched off, or share "
            "arrays with the target."
        ),
        features=["update"],
    ),
)
