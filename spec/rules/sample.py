"""SAMPLE: which rows are drawn, and how often."""

from replayspec.spec.rules.rule import Rule

RULES = (
    Rule(
        id="SAMPLE-completes",
        statement=(
            "While any step can be drawn, `sample(n)` returns `n` rows, in the declared shapes, "
            "for every `n` from 1 up."
        ),
        why="A learner samples at every fill level, often more rows than there are steps.",
        hint="Look at a buffer with one step, an exactly full one, and a batch of one row.",
    ),
    Rule(
        id="SAMPLE-every-step",
        statement=(
            "Every kept step can be drawn, except exactly those that the profile withholds."
        ),
        why=(
            "A step that is never drawn is never learned from, and it is often the one with the "
            "reward."
        ),
        hint=(
            "Look for a bound that is off by one, a step evicted early, or an index cached before"
            " the last write."
        ),
        reports=["https://github.com/ray-project/ray/pull/2929"],
    ),
    Rule(
        id="SAMPLE-uniform",
        statement="Without priorities, every step that can be drawn has the same chance.",
        why="Any other distribution weights the loss, and nothing corrects for it.",
        hint="Drawing an env or an episode first, and then a step, favours the short ones.",
    ),
    Rule(
        id="SAMPLE-independent",
        statement=(
            "The rows of a batch, and successive batches, are drawn independently, or stratified "
            "if the profile declares so."
        ),
        why="Correlated rows shrink the effective batch.",
        hint=(
            "Rows may be drawn without replacement or in fixed shares, or the generator may be "
            "reseeded."
        ),
    ),
    Rule(
        id="SAMPLE-independent-envs",
        statement="What is drawn from one env says nothing about what is drawn from another.",
        why=(
            "Envs that run in step hold similar states at the same offset, so their rows repeat "
            "each other."
        ),
        hint="Each env may have its own generator, all with one seed.",
        features=["multi_env"],
    ),
    Rule(
        id="SAMPLE-unit-weight",
        statement="Without priorities, `weight` is 1.",
        why="Learners multiply their loss by it, whatever the sampling.",
        hint="The column may be left unset.",
    ),
    Rule(
        id="SAMPLE-copies-output",
        statement="Changing what a read returned changes nothing in the buffer.",
        why="Learners normalise and augment their batches in place.",
        hint="A slice of the storage, or a cached result, is returned without a copy.",
        reports=["https://github.com/ray-project/ray/pull/18358"],
    ),
    Rule(
        id="SAMPLE-stable-batches",
        statement="Later calls never change what a read returned.",
        why="A prefetched batch must still hold its own rows and ids when it is used.",
        hint="One output array is reused, or a result is a view of the storage.",
    ),
    Rule(
        id="SAMPLE-seeded",
        statement=(
            "Buffers with the same seed and the same calls return the same rows. With another "
            "seed they draw differently."
        ),
        why="Runs must be repeatable, and runs with different seeds independent.",
        hint=(
            "`config.seed` may be ignored, taken for unset when it is 0, or feed a generator that"
            " buffers share."
        ),
        features=["seed"],
    ),
    Rule(
        id="SAMPLE-own-generator",
        statement="A buffer neither uses nor reseeds the global random generators.",
        why="Otherwise one more `sample` changes the agent's exploration, and the reverse.",
        hint="Look for `np.random.randint`, `np.random.seed` or the `random` module.",
        features=["seed"],
    ),
)
