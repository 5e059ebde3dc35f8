"""STORE: what is kept, and that it comes back unchanged."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="STORE-completes",
        statement=(
            "Building a buffer, `add`, `end_episodes`, `clear` and `len` return, without an "
            "error, for all valid input."
        ),
        why="A write that fails only at some fill level stops a run hours after it began.",
        hint="Look at the write cursor where it wraps, and at the smallest capacities.",
        reports=["https://github.com/pytorch/rl/pull/1295"],
    ),
    Rule(
        id="STORE-real-rows",
        statement="Every row is a step that was added.",
        why=("An empty slot or a filler row teaches the agent a transition that never happened."),
        hint=("Indices may be drawn up to the capacity, not up to the number of steps written."),
        reports=["https://github.com/google/dopamine/issues/228"],
    ),
    Rule(
        id="STORE-aligned",
        statement="A row's `obs`, `action` and `reward` belong to one step.",
        why=(
            "An action paired with its neighbour's state or reward is credited with the wrong "
            "outcome."
        ),
        hint=("One column is written or read at another index, or for another env, than the rest."),
    ),
    Rule(
        id="STORE-exact-values",
        statement=(
            "Observations, actions and rewards come back with exactly the values that were added."
        ),
        why="Rounding changes states and ids silently: float32 cannot hold 16,777,217.",
        hint="Storage may use one dtype for every field, or reorder a field's axes.",
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/720"],
    ),
    Rule(
        id="STORE-dtypes",
        statement="Observations, actions and extras come back in their declared dtypes.",
        why=(
            "Learners scale uint8 images and index with integer actions, so another type changes "
            "their meaning."
        ),
        hint=(
            "Allocate each column with its field's dtype, and check any padding that is joined to"
            " it."
        ),
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/720"],
    ),
    Rule(
        id="STORE-next-obs",
        statement=(
            "Within an episode, `next_obs` is the observation that followed the step. That "
            "includes the newest step."
        ),
        why="Every bootstrapped target is computed from it.",
        hint="Storage that keeps each frame once may read the slot after the write head.",
        reports=["https://github.com/huggingface/lerobot/pull/918"],
    ),
    Rule(
        id="STORE-final-obs",
        statement="The last step of an episode has the true final observation as its `next_obs`.",
        why=(
            "At a time limit the learner bootstraps from that observation, not from the reset "
            "that follows."
        ),
        hint=(
            "The next episode's first frame may have overwritten the final one, or stood in for it."
        ),
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/934"],
    ),
    Rule(
        id="STORE-flags",
        statement=(
            "`terminated` and `truncated` come back as they were added. If both were set, both "
            "come back."
        ),
        why=(
            "A time limit that reads as a terminal state cuts off value that the agent would have"
            " earned."
        ),
        hint=(
            "The two flags may be merged into one `done`, or a slot may keep the flag of its "
            "earlier step."
        ),
    ),
    Rule(
        id="STORE-discount",
        statement="A one-step row's `discount` is `gamma`, or 0 if the step terminated.",
        why="The target is always `reward + discount * value(next_obs)`.",
        hint=("Only termination zeroes the discount, and it does so also when both flags are set."),
    ),
    Rule(
        id="STORE-extras",
        statement="Each extra comes back exactly, on the row of its own step.",
        why=(
            "Log-probabilities and recurrent states from another step bias every correction that "
            "uses them."
        ),
        hint="Extras may be indexed apart from the other columns.",
        features=["extras"],
    ),
    Rule(
        id="STORE-eviction",
        statement=(
            "Each env keeps its newest `capacity // num_envs` steps, or what the profile "
            "declares. No older step comes back."
        ),
        why="Steps that outlive their turn take the place of fresh experience.",
        hint="Check which slot is overwritten, and how capacity is divided between envs.",
    ),
    Rule(
        id="STORE-len",
        statement="`len(buffer)` is the number of kept steps, over all envs.",
        why="Training starts, and schedules run, by this number.",
        hint=(
            "It may be the write cursor, which is 0 in an exactly full buffer, or count one env "
            "only."
        ),
        features=["len"],
    ),
    Rule(
        id="STORE-step-id",
        statement="A `step_id` is an integer, and no two steps in a batch share one.",
        why="An id that names two steps sends one step's priority to the other.",
        hint="Ids may be counted for each env, not over all of them.",
    ),
    Rule(
        id="STORE-clear",
        statement=(
            "After `clear()`, the buffer holds only the steps that are added later, and holds "
            "them as usual."
        ),
        why=(
            "On-policy learners clear between updates, and must never see an older policy's steps."
        ),
        hint=("Some state outlives the call: a cursor, a size, an index of episodes or a cache."),
        features=["clear"],
    ),
    Rule(
        id="STORE-copies-input",
        statement=(
            "A buffer copies what it is given. Changing the arguments after a call changes "
            "nothing in it."
        ),
        why=(
            "Vector envs reuse their output arrays, so kept references all end up showing the "
            "newest frame."
        ),
        hint=(
            "An argument, or a view of it, is kept: look at lists, queues and the previous "
            "`next_obs`."
        ),
    ),
    Rule(
        id="STORE-arguments-intact",
        statement="No call changes its arguments.",
        why="The caller still uses them, for the next step or for the loss.",
        hint="Look for in-place arithmetic on an argument, such as `values += epsilon`.",
        reports=["https://github.com/thu-ml/tianshou/issues/82"],
    ),
    Rule(
        id="STORE-at-scale",
        statement=(
            "Every rule still holds with more than 65,536 steps, slots or episodes, and in an "
            "episode that long."
        ),
        why="Counters that overflow pass every small test and fail in every real run.",
        hint="An id, index or `t` may be stored in 8 or 16 bits.",
        effort="deep",
    ),
)
