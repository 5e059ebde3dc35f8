"""Every worked example of the buffer rules holds on both of our buffers."""

import json
from dataclasses import asdict, replace
from fractions import Fraction

import pytest

import replayspec
from replayspec.spec.rules.calls import READS, WRITES
from replayspec.spec.rules.registry import RULES
from tests.spec.example_player import run_example

# These two groups have calls, and tests, of their own.
BUFFER_RULES = [rule for rule in RULES.values() if rule.group not in ("PADDING", "COLLECT")]
EXAMPLES = {
    f"{rule.id}-{number}": example
    for rule in BUFFER_RULES
    for number, example in enumerate(rule.examples, 1)
}


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("buffer", ["ReferenceBuffer", "Buffer"])
def test_example_holds(buffer, name, tmp_path):
    if buffer == "Buffer":
        pytest.importorskip("numba")
    run_example(getattr(replayspec, buffer), EXAMPLES[name], tmp_path)


def test_every_rule_has_an_example():
    assert [rule.id for rule in RULES.values() if not rule.examples] == []


def test_examples_are_json_in_the_vocabulary():
    reads, writes = ({call.__name__ for call in calls} for calls in (READS, WRITES))
    used = set()
    for example in EXAMPLES.values():
        assert json.loads(json.dumps(asdict(example))) == asdict(example)
        assert example.calls[-1]["call"] in reads
        assert sum(Fraction(row.get("chance", 0)) for row in example.expected) in (0, 1)
        used |= {call["call"] for call in example.calls}
    assert used == reads | writes


@pytest.mark.parametrize(
    ("name", "column", "cells"),
    [
        ("STORE-aligned-1", "action", [7, 6]),
        ("SAMPLE-every-step-1", "obs", [2, 3]),
        ("PRIORITY-new-step-1", "chance", ["2/3", "1/3"]),
        ("EPISODE-one-id-1", "episode_id", ["A", "B", "B"]),
        ("EPISODE-distinct-ids-1", "episode_id", ["A", "B", "A"]),
    ],
)
def test_a_wrong_table_is_noticed(name, column, cells, tmp_path):
    example = EXAMPLES[name]
    wrong = [{**row, column: cell} for row, cell in zip(example.expected, cells, strict=False)]
    with pytest.raises(AssertionError):
        run_example(replayspec.ReferenceBuffer, replace(example, expected=wrong), tmp_path)
