"""SAMPLE: which rows are drawn, and how often."""

from replayspec.spec.rules.calls import (
    batches,
    build,
    compare,
    episodes,
    given,
    play,
    rows,
    sample,
    scribble,
    seed_globals,
    seen,
)
from replayspec.spec.rules.rule import Example, Rule

RULES = (
    Rule(
        id="SAMPLE-completes",
        statement=(
            "While any step can be drawn, `sample(n)` returns `n` rows, in the declared shapes, "
            "for every `n` from 1 up."
        ),
        why="A learner samples at every fill level, often more rows than there are steps.",
        hint="Look at a buffer with one step, an exactly full one, and a batch of one row.",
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
        id="SAMPLE-every-step",
        statement=(
            "Every kept step can be drawn, except exactly those that the profile withholds or "
            "whose priority is 0."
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
        examples=[
            Example(
                "The oldest step, an episode's last and the newest all come, whatever the window.",
                given(capacity=3, n_step=3),
                [play([1, 2, 3, 4], end="terminated"), play([11, 12]), sample()],
                rows(obs=[2, 3, 11]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-uniform",
        statement="Without priorities, every step that can be drawn has the same chance.",
        why="Any other distribution weights the loss, and nothing corrects for it.",
        hint="Drawing an env or an episode first, and then a step, favours the short ones.",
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
        id="SAMPLE-independent-envs",
        statement="What is drawn from one env says nothing about what is drawn from another.",
        why=(
            "Envs that run in step hold similar states at the same offset, so their rows repeat "
            "each other."
        ),
        hint="Each env may have its own generator, all with one seed.",
        features=["multi_env"],
        examples=[
            Example(
                "Beside env 0's first step, env 1's first is no likelier than its second.",
                given(num_envs=2),
                [play([1, 2, 3]), play([11, 12, 13], env=1), batches(2, step=1)],
                rows(obs=[[1, 1], [1, 2], [1, 11], [1, 12]], chance=["1/4", "1/4", "1/4", "1/4"]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-unit-weight",
        statement="Without priorities, `weight` is 1.",
        why="Learners multiply their loss by it, whatever the sampling.",
        hint="The column may be left unset.",
        examples=[
            Example(
                "Uniform rows need no correction.",
                given(),
                [play([1, 2, 3]), sample()],
                rows(obs=[1, 2], weight=[1, 1]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-copies-output",
        statement="Changing what a read returned changes nothing in the buffer.",
        why="Learners normalise and augment their batches in place.",
        hint="A slice of the storage, or a cached result, is returned without a copy.",
        reports=["https://github.com/ray-project/ray/pull/18358"],
        examples=[
            Example(
                "The caller overwrites a batch and the episodes.",
                given(),
                [play([1, 2, 3]), sample(), episodes(), scribble("results"), sample()],
                rows(obs=[1, 2], next_obs=[2, 3]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-stable-batches",
        statement="Later calls never change what a read returned.",
        why="A prefetched batch must still hold its own rows and ids when it is used.",
        hint="One output array is reused, or a result is a view of the storage.",
        examples=[
            Example(
                "The first batch still holds step 1, after a write over its slot and another read.",
                given(capacity=1),
                [play([1, 2]), sample(), play([2, 3]), sample(), seen()],
                rows(obs=[1, 2], next_obs=[2, 3]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-seeded",
        statement=(
            "Buffers with the same seed and the same calls return the same rows, though their ids "
            "may differ. With another seed they draw differently."
        ),
        why="Runs must be repeatable, and runs with different seeds independent.",
        hint=(
            "`config.seed` may be ignored, taken for unset when it is 0, or feed a generator that"
            " buffers share."
        ),
        features=["seed"],
        examples=[
            Example(
                "0 is a seed like any other.",
                given(seed=0),
                [
                    play([1, 2, 3]),
                    play([1, 2, 3], buffer="twin"),
                    sample(),
                    sample(buffer="twin"),
                    compare(),
                ],
                rows(same=[True]),
            ),
            Example(
                "Another seed draws other rows.",
                given(seed=0),
                [
                    build(seed=1, buffer="twin"),
                    play([1, 2, 3]),
                    play([1, 2, 3], buffer="twin"),
                    sample(),
                    sample(buffer="twin"),
                    compare(),
                ],
                rows(same=[False]),
            ),
        ],
    ),
    Rule(
        id="SAMPLE-own-generator",
        statement="A buffer neither uses nor reseeds the global random generators.",
        why="Otherwise one more `sample` changes the agent's exploration, and the reverse.",
        hint="Look for `np.random.randint`, `np.random.seed` or the `random` module.",
        features=["seed"],
        reports=["https://github.com/xingdi-eric-yuan/GATA-public/pull/23"],
        examples=[
            Example(
                "Reseeding the global generators does not make a batch come again.",
                given(seed=0),
                [play([1, 2, 3]), seed_globals(1), sample(), seed_globals(1), sample(), compare()],
                rows(same=[False]),
            )
        ],
    ),
)
