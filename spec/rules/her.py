"""HER: hindsight relabelling."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="HER-completes",
        statement="With hindsight on, every call returns without an error.",
        why="Relabelling looks across whole episodes, including the one being overwritten.",
        hint=(
            "Look at open episodes, at one-step episodes and at the episode under the write head."
        ),
        features=["hindsight"],
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/234"],
    ),
    Rule(
        id="HER-relabels",
        statement="With `probability` above 0, rows are relabelled.",
        why="With sparse rewards, nothing else gives the agent a success to learn from.",
        hint=(
            "Relabelling may be skipped for some batches, or be written to a copy that is dropped."
        ),
        features=["hindsight"],
    ),
    Rule(
        id="HER-same-episode",
        statement="A new goal was achieved in the row's own episode.",
        why=(
            "A goal from another episode was never reached from this state, so its reward is noise."
        ),
        hint=(
            "Check the episode's bounds where it wraps round the array, at the write head, and "
            "after a truncation."
        ),
        features=["hindsight"],
        reports=["https://github.com/thu-ml/tianshou/issues/811"],
    ),
    Rule(
        id="HER-future",
        statement="Under `future`, the goal was achieved by the row's own step or a later one.",
        why="No action brings about the past.",
        hint=(
            "The offset may go negative when the episode wraps, or goals may be read from `obs`, "
            "not `next_obs`."
        ),
        features=["hindsight"],
        settings={"hindsight.strategy": "future"},
        reports=["https://github.com/thu-ml/tianshou/issues/811"],
    ),
    Rule(
        id="HER-final",
        statement="Under `final`, the goal is what the episode's last step so far achieved.",
        why="Any earlier goal leaves the episode's outcome unused.",
        hint=("Goals may be read from `obs`, not `next_obs`, or the episode's end may be stale."),
        features=["hindsight"],
        settings={"hindsight.strategy": "final"},
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/847"],
    ),
    Rule(
        id="HER-kept-goal",
        statement='Under `episode`, the goal is the `next_obs["achieved_goal"]` of a kept step.',
        why=(
            "The first frame's goal was given, not achieved, and an evicted step's slot holds "
            "other data."
        ),
        hint="Goals may be read from `obs`, or the episode's start may be stale.",
        features=["hindsight"],
        settings={"hindsight.strategy": "episode"},
    ),
    Rule(
        id="HER-both-observations",
        statement="The new goal replaces `desired_goal` in both `obs` and `next_obs`.",
        why="Otherwise the target is the value of another task.",
        hint="Only `obs` may be rewritten.",
        features=["hindsight"],
    ),
    Rule(
        id="HER-reward",
        statement=(
            "In a relabelled row, each reward of the window is `compute_reward(achieved, goal)`, "
            "with the goal that this step achieved."
        ),
        why="The reward must belong to the new goal.",
        hint=(
            "Check the order of the arguments, that `achieved` comes from `next_obs`, and every "
            "step of the window."
        ),
        features=["hindsight"],
    ),
    Rule(
        id="HER-flags",
        statement=(
            "Without `compute_terminated`, relabelling leaves the flags and the discount alone."
        ),
        why="The buffer cannot know whether the task ends on success.",
        hint="Relabelled rows may have their flags cleared, or set on success.",
        features=["hindsight"],
    ),
    Rule(
        id="HER-termination",
        statement=(
            "With `compute_terminated`, it decides `terminated` in a relabelled row, and the "
            "first success ends the window."
        ),
        why="In a task that ends on success, nothing is earned after the goal.",
        hint="The stored flag may be kept, or the window may run on past the success.",
        features=["goal_termination"],
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/627"],
    ),
    Rule(
        id="HER-originals",
        statement=(
            "A row that is not relabelled keeps its stored goal and reward, however often its "
            "step was relabelled before."
        ),
        why="The real task must stay in the data.",
        hint="Relabelling may write to the storage, or recompute every row's reward.",
        features=["hindsight"],
    ),
    Rule(
        id="HER-share",
        statement="Each row is relabelled with `probability`, whichever step it is.",
        why="The share balances the real task against the imagined ones.",
        hint="The comparison may be inverted, or some steps may be skipped.",
        features=["hindsight"],
    ),
    Rule(
        id="HER-goal-choice",
        statement="Every step that the strategy allows is equally likely to supply the goal.",
        why=(
            "Without the row's own step there is no immediate success to learn from, and without "
            "the last none at the end."
        ),
        hint="Check both ends of the range, and rounding, which halves their chances.",
        features=["hindsight"],
    ),
    Rule(
        id="HER-independent",
        statement=(
            "Rows are relabelled, and their goals chosen, independently of each other, unless the"
            " profile declares otherwise."
        ),
        why="A goal shared by a whole batch or episode makes the rows nearly the same.",
        hint="One draw may serve a whole batch or episode.",
        features=["hindsight"],
    ),
)
