"""Every worked example of the PADDING rules holds on our functions."""

import numpy as np
import pytest

import replayspec
from replayspec.conformance.kit.arrays import plain
from replayspec.spec.rules.padding.calls import CALLS
from replayspec.spec.rules.registry import select_rules
from replayspec.spec.tree import leaves, map_tree

ARRAYS = ("observations", "actions", "rewards", "extras", "earlier_frames")
EXAMPLES = {
    f"{rule.id}-{number}": example
    for rule in select_rules(["PADDING"])
    for number, example in enumerate(rule.examples, 1)
}


def episode_of(fields, dtype):
    arrays = {name: fields[name] for name in ARRAYS if name in fields}
    return replayspec.Episode(**fields | map_tree(lambda leaf: np.array(leaf, dtype), arrays))


def table_of(example):
    given = example.given
    originals = result = [episode_of(each, given["dtype"]) for each in given.get("episodes", [])]
    for call in example.calls:
        match call:
            case {"call": "add_bootstrap_step"}:
                result, was_truncated = replayspec.add_bootstrap_step(result)
            case {"call": "remove_bootstrap_step"}:
                result = replayspec.remove_bootstrap_step(result, was_truncated)
            case {"call": "pad_episodes" | "unpad_episodes" as name, **options}:
                result = getattr(replayspec, name)(result, **options)
            case {"call": "originals"}:
                result = originals
            case {"call": "dtypes"}:
                return [{name: getattr(e, name).dtype.name for name in ARRAYS[:3]} for e in result]
            case {"call": "drop_last_steps"}:
                result = replayspec.drop_last_steps(given["lengths"], *given["arrays"])
                several = isinstance(result, tuple)
                return [
                    {"array": a, "in_tuple": several} for a in (result if several else [result])
                ]
            case {"call": "gae", **options}:
                never = np.zeros(np.shape(given["rewards"]), bool)
                arrays = {"terminated": never, "truncated": never, **given}
                results = zip(*replayspec.gae(**arrays, **options), strict=True)
                return [{"advantage": advantage, "target": target} for advantage, target in results]
    return [vars(each) for each in result]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_holds(name):
    example = EXAMPLES[name]
    for row, expected in zip(table_of(example), example.expected, strict=True):
        actual = dict(leaves(plain({column: row[column] for column in expected})))
        assert actual.keys() == dict(leaves(expected)).keys()
        for path, cell in leaves(expected):
            assert actual[path] == (pytest.approx(cell) if isinstance(cell, float) else cell)


def test_the_examples_use_the_whole_vocabulary():
    used = {call["call"] for example in EXAMPLES.values() for call in example.calls}
    assert used == {call.__name__ for call in CALLS}
