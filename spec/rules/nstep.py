"""NSTEP: windows of several steps."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="NSTEP-completes",
        statement="With `n_step` above 1, every call returns without an error.",
        why="Episodes shorter than the window are common early in training.",
        hint="A loop that redraws until it finds a full window may never end.",
        features=["n_step"],
    ),
    Rule(
        id="NSTEP-window",
        statement=(
            "A row spans `n_step` steps, or fewer if its episode's end or newest step comes first."
        ),
        why=(
            "A window that runs on adds another episode's rewards. One that stops early is a "
            "different estimator."
        ),
        hint="Check the stop at truncation, at the write head and at the end of the array.",
        features=["n_step"],
        reports=["https://github.com/ray-project/ray/pull/2929"],
    ),
    Rule(
        id="NSTEP-reward",
        statement=(
            "`reward` is the sum of `gamma**i * reward[i]` over the window, with `i` from 0."
        ),
        why="It is the known part of the target.",
        hint="Check the exponents, and whether the last step's reward is included.",
        features=["n_step"],
    ),
    Rule(
        id="NSTEP-next-obs",
        statement="`next_obs` is the observation after the window's last step.",
        why="The target bootstraps from where the rewards stop.",
        hint="It may come from the first step, or be a filler when the window is short.",
        features=["n_step"],
        reports=["https://github.com/ray-project/ray/pull/18358"],
    ),
    Rule(
        id="NSTEP-flags",
        statement="`terminated` and `truncated` are those of the window's last step.",
        why="Otherwise the target bootstraps from a terminal state.",
        hint=(
            "The flags may come from the first step, or miss a window that ends exactly on the "
            "last one."
        ),
        features=["n_step"],
        reports=["https://github.com/ray-project/ray/pull/2929"],
    ),
    Rule(
        id="NSTEP-discount",
        statement=(
            "For a window of k steps, `discount` is `gamma**k`, or 0 if its last step terminated."
        ),
        why=(
            "A short window discounted as a full one undervalues the states before every time "
            "limit."
        ),
        hint="It may always be `gamma**n`, or be zeroed at truncation.",
        features=["n_step"],
    ),
)
