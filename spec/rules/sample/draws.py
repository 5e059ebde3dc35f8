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
        about="calls",
        statement="In ordinary use, `sample(n)` returns `n` rows in the declared shapes.",
        why="A learner samples at every fill level, and an error there ends the run.",
        hint="Look at an exactly full buffer, and at a batch of one row.",
        examples=[
            Example(
                "A batch may have one row.",
                given(),
                [play([1, 2, 3], end="terminated"), batches(1)],
                rows(obs=[[1], [2]]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-every-step",
        about="presence",
        statement=(
            "No step is lost for good: each is drawn in its time, unless the profile withholds it "
            "or its priority is 0."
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
        about="frequency",
        statement=(
            "Without priorities, the steps that can be drawn are equally likely, at least within "
            "each env or episode."
        ),
        why="Any other distribution weights the loss, and nothing corrects for it.",
        hint="An index may be rounded, clipped or drawn again at some steps.",
        without=["priority"],
        examples=[
            Example(
                "The oldest and the newest step are as likely as the others.",
                given(capacity=4),
                [play([0, 1, 2, 3, 4, 5]), sample()],
                rows(obs=[1, 2, 3, 4], chance=["1/4", "1/4", "1/4", "1/4"]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-independent",
        about="independence",
        statement=(
            "The rows of a batch are no more alike than independent draws, and each batch is a new "
            "draw."
        ),
        why="Correlated rows shrink the effective batch.",
        hint=("One index may be drawn for a run of neighbours, or the generator may be reseeded."),
        examples=[
            Example(
                "Beside step 1, its neighbour is no likelier than another step.",
                given(),
                [play([1, 2, 3, 4]), batches(2, step=1)],
                rows(obs=[[1, 1], [1, 2], [1, 3]], chance=["1/3", "1/3", "1/3"]),
            )
        ],
    ),
    Rule(
        id="SAMPLE-independent-envs",
        about="independence",
        statement="What is drawn from one env says nothing about what is drawn from another.",
        why=(
            "Envs that run in step hold similar states at the same offset, so their rows repeat "
            "each other."
        ),
        hint="Each env may have its own generator, all with one seed.",
        features=["multi_env"],
        level="SHOULD",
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
        about="weights",
        statement="Without priorities, `weight` is 1.",
        why="Learners multiply their loss by it, whatever the sampling.",
        hint="The column may be left unset.",
        without=["priority"],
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
        about="sharing",
        statement="Changing what a read returned changes nothing in the buffer.",
        why="Learners normalise and augment their batches in place.",
        hint="A slice of the storage, or a cached result, is returned without a copy.",
        reports=["https://github.com/ray-project/ray/pull/18358"],
        level="SHOULD",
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
        about="sharing",
        statement="Later calls never change what a read returned.",
        why="A prefetched batch must still hold its own rows and ids when it is used.",
        hint="One output array is reused, or a result is a view of the storage.",
        level="SHOULD",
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
        about="seed",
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
        about="seed",
        statement="A buffer neither uses nor reseeds the global random generators.",
        why="Otherwise one more `sample` changes the agent's exploration, and the reverse.",
        hint="Look for `np.random.randint`, `np.random.seed` or the `random` module.",
        features=["seed"],
        reports=["https://github.com/xingdi-eric-yuan/GATA-public/pull/23"],
        level="SHOULD",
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
