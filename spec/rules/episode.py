"""EPISODE: ids, times and whole episodes."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="EPISODE-completes",
        statement=(
            "`episodes()`, and `episode(id)` for an episode with a kept step, return without an "
            "error and in the declared shapes."
        ),
        why="Evaluation and export read episodes at any moment, open or partly evicted.",
        hint="An episode may be looked up by its place in a list, not by its id.",
        features=["episodes"],
        reports=["https://github.com/ray-project/ray/issues/60773"],
    ),
    Rule(
        id="EPISODE-one-id",
        statement=(
            "All steps of an episode have the same `episode_id`, for as long as any of them is "
            "kept."
        ),
        why="The id is how a sampled row finds its episode.",
        hint="An id made from a slot or a list position changes when the buffer wraps.",
        features=["episode_ids"],
    ),
    Rule(
        id="EPISODE-distinct-ids",
        statement=(
            "No two episodes share an `episode_id`, in any env, at any time in the buffer's life."
        ),
        why="A shared or reused id joins unrelated trajectories.",
        hint=("Ids may be counted for each env, be made from slots, or advance on one flag only."),
        features=["episode_ids"],
        reports=["https://github.com/pytorch/rl/issues/2588"],
    ),
    Rule(
        id="EPISODE-time",
        statement=(
            "`t` counts from the episode's first step, whether or not that step is still kept."
        ),
        why="Time-aware policies and episode statistics depend on it.",
        hint=("It may be counted from the oldest kept step, or not restart after a truncation."),
        features=["episode_ids"],
    ),
    Rule(
        id="EPISODE-env",
        statement="`env` names the env that took the step.",
        why="Envs may differ in task or level, and results are split by them.",
        hint="It may be the position within a partial `add`, not the entry of `envs`.",
        features=["multi_env"],
    ),
    Rule(
        id="EPISODE-lookup",
        statement="`episode(id)` returns the episode of the rows that carry this id.",
        why="Otherwise a row is explained by another episode's trajectory.",
        hint="The id may be used as an index into a list that eviction has shifted.",
        features=["episodes"],
    ),
    Rule(
        id="EPISODE-contents",
        statement=(
            "An episode holds exactly its T kept steps in order: T + 1 single frames, T actions, "
            "rewards and extras, its last step's flags, its `env` and its `t_start`."
        ),
        why="Without the last observation, the last step is lost or its target is wrong.",
        hint=("Look at the final observation, and at episodes that wrap or are partly evicted."),
        features=["episodes"],
        reports=[
            "https://github.com/takuseno/d3rlpy/issues/98",
            "https://github.com/Farama-Foundation/Minari/issues/199",
        ],
    ),
    Rule(
        id="EPISODE-listing",
        statement=(
            "`episodes()` lists each episode that has a kept step, open or not, exactly once."
        ),
        why="Exports and statistics must neither lose nor double an episode.",
        hint=(
            "Open episodes may be left out, evicted ones left in, or a wrapped one split in two."
        ),
        features=["episodes"],
    ),
    Rule(
        id="EPISODE-earlier-frames",
        statement=(
            "An episode's `earlier_frames` are the frames before `t_start` that its stacks need."
        ),
        why="Without them, its first stacks cannot be rebuilt.",
        hint="Eviction may drop frames that later stacks still reach.",
        features=["episodes", "stack"],
    ),
    Rule(
        id="EPISODE-cut",
        statement=(
            "`end_episodes` closes the open episodes of exactly those envs, and sets no flag. The"
            " next step there begins a new episode."
        ),
        why="After a manual reset, nothing else marks the boundary.",
        hint="Boundaries may be derived from the flags alone.",
        features=["cut"],
    ),
    Rule(
        id="EPISODE-survives-clear",
        statement=(
            "After `clear()`, an open episode goes on with its id, its `t` and its earlier frames."
        ),
        why="The env was not reset, so neither was the episode.",
        hint="`clear` may rebuild all state, not only forget the steps.",
        features=["clear"],
        reports=["https://github.com/thu-ml/tianshou/pull/328"],
    ),
)
