"""STORE: that rows are real steps, and come back unchanged."""

from replayspec.spec.rules.calls import INTEGER, count, given, play, rows, sample
from replayspec.spec.rules.rule import Example, Rule

RULES = (
    Rule(
        id="STORE-completes",
        about="calls",
        statement=(
            "Building a buffer, `add`, `end_episodes`, `clear` and `len` return, without an error, "
            "in ordinary use."
        ),
        why="A write that fails only at some fill level stops a run hours after it began.",
        hint="Look at the write cursor where it wraps.",
        reports=["https://github.com/pytorch/rl/pull/1295"],
        examples=[
            Example(
                "Ten steps go into room for four, and the newest four remain.",
                given(capacity=4),
                [count(1, 11), sample()],
                rows(obs=[7, 8, 9, 10]),
            )
        ],
    ),
    Rule(
        id="STORE-real-rows",
        about="rows",
        statement="Every row is a step that was added.",
        why="An empty slot or a filler row teaches the agent a transition that never happened.",
        hint="Indices may be drawn up to the capacity, not up to the number of steps written.",
        reports=["https://github.com/google/dopamine/issues/228"],
        examples=[
            Example(
                "Of ten slots, only the two that were written come back.",
                given(capacity=10),
                [play([1, 2, 3]), sample()],
                rows(obs=[1, 2], next_obs=[2, 3]),
            ),
            Example(
                "However deep the stack, three steps give three rows, and one of them is terminal.",
                given(stack={"size": 4}),
                [play([1, 2, 3, 4], end="terminated"), sample()],
                rows(
                    obs=[[1, 1, 1, 1], [1, 1, 1, 2], [1, 1, 2, 3]], terminated=[False, False, True]
                ),
            ),
        ],
    ),
    Rule(
        id="STORE-aligned",
        about="values",
        statement="A row's `obs`, `action` and `reward` belong to one step.",
        why=(
            "An action paired with its neighbour's state or reward is credited with the wrong "
            "outcome."
        ),
        hint="One column is written or read at another index, or for another env, than the rest.",
        examples=[
            Example(
                "The third step takes the first one's place in every column.",
                given(capacity=2),
                [play([1, 2, 3, 4], actions=[5, 6, 7], rewards=[10, 20, 30]), sample()],
                rows(obs=[2, 3], action=[6, 7], reward=[20, 30]),
            )
        ],
    ),
    Rule(
        id="STORE-exact-values",
        about="values",
        statement=(
            "Observations, actions and rewards come back with the values that were added, but for "
            "rounding to 32 bits."
        ),
        why=(
            "A clipped, truncated or reordered value is a state, action or reward that never "
            "occurred."
        ),
        hint="Storage may use one dtype for every field, or reorder a field's axes.",
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/720"],
        examples=[
            Example(
                "Nothing is clipped, or cut to a whole number.",
                given(),
                [play([300, -301], actions=[-7], rewards=[-2.5]), sample()],
                rows(obs=[300], action=[-7], reward=[-2.5], next_obs=[-301]),
            )
        ],
    ),
    Rule(
        id="STORE-dtypes",
        about="precision",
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
        level="SHOULD",
        examples=[
            Example(
                "Bytes stay bytes, also beside their padding.",
                given(obs={"shape": [], "dtype": "uint8"}, stack={"size": 2, "pad": "zeros"}),
                [play([254, 255]), sample()],
                rows(obs=[[0, 254]], obs_dtype=["uint8"], action_dtype=["int64"]),
            )
        ],
    ),
    Rule(
        id="STORE-next-obs",
        about="next_obs",
        statement=(
            "Within an episode, `next_obs` is the observation that followed the step. That "
            "includes the newest step."
        ),
        why="Every bootstrapped target is computed from it.",
        hint="Storage that keeps each frame once may read the slot after the write head.",
        reports=["https://github.com/huggingface/lerobot/pull/918"],
        without=["n_step"],
        examples=[
            Example(
                "No step starts from frame 4 yet, but step 3 leads to it.",
                given(capacity=10),
                [play([1, 2, 3, 4]), sample()],
                rows(obs=[1, 2, 3], next_obs=[2, 3, 4]),
            )
        ],
    ),
    Rule(
        id="STORE-final-obs",
        about="next_obs",
        statement=(
            "The last step of an episode that did not terminate has the true final observation as "
            "its `next_obs`."
        ),
        why=(
            "At a time limit the learner bootstraps from that observation, not from the reset "
            "that follows."
        ),
        hint=(
            "The next episode's first frame may have overwritten the final one, or stood in for it."
        ),
        reports=["https://github.com/DLR-RM/stable-baselines3/issues/934"],
        without=["n_step"],
        examples=[
            Example(
                "Step 2 leads to frame 3, not to the reset at 100.",
                given(capacity=10),
                [play([1, 2, 3], end="truncated"), play([100, 101]), sample()],
                rows(obs=[1, 2, 100], next_obs=[2, 3, 101], terminated=[False, False, False]),
            )
        ],
    ),
    Rule(
        id="STORE-flags",
        about="ending",
        statement=(
            "`terminated` comes back as it was added, and so does `truncated` on a step that did "
            "not terminate."
        ),
        why=(
            "A time limit that reads as a terminal state cuts off value that the agent would have"
            " earned."
        ),
        hint=(
            "The two flags may be merged into one `done`, or a slot may keep the flag of its "
            "earlier step."
        ),
        without=["n_step"],
        examples=[
            Example(
                "One step ends in each way, and one does not end.",
                given(),
                [
                    play([1, 2], end="terminated"),
                    play([11, 12], end="truncated"),
                    play([21, 22], end="both"),
                    play([31, 32]),
                    sample(),
                ],
                rows(
                    obs=[1, 11, 21, 31],
                    terminated=[True, False, True, False],
                    truncated=[False, True, True, False],
                ),
            )
        ],
    ),
    Rule(
        id="STORE-discount",
        about="ending",
        statement="A one-step row's `discount` is `gamma`, or 0 if the step terminated.",
        why="The target is always `reward + discount * value(next_obs)`.",
        hint="Only termination zeroes the discount, and it does so also when both flags are set.",
        without=["n_step"],
        examples=[
            Example(
                "A time limit keeps the discount, unless the step also terminated.",
                given(),
                [
                    play([1, 2, 3], end="terminated"),
                    play([11, 12], end="truncated"),
                    play([21, 22], end="both"),
                    sample(),
                ],
                rows(obs=[1, 2, 11, 21], discount=[0.5, 0, 0.5, 0]),
            )
        ],
    ),
    Rule(
        id="STORE-extras",
        about="values",
        statement="Each extra comes back exactly, on the row of its own step.",
        why=(
            "Log-probabilities and recurrent states from another step bias every correction that "
            "uses them."
        ),
        hint="Extras may be indexed apart from the other columns.",
        features=["extras"],
        examples=[
            Example(
                "An extra follows its step round the ring.",
                given(capacity=2, extras={"lives": INTEGER}),
                [play([1, 2, 3, 4], extras={"lives": [7, 6, 5]}), sample()],
                rows(obs=[2, 3], lives=[6, 5]),
            )
        ],
    ),
)
