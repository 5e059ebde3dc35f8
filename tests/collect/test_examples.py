"""Every worked example of the COLLECT rules holds on our collector."""

import pytest

from replayspec.conformance.collect.session import Session
from replayspec.conformance.kit.arrays import plain
from replayspec.conformance.kit.guard import Guard
from replayspec.conformance.kit.judgement import Judgement
from replayspec.refimpl.target import Functions
from replayspec.spec.rules.collect.calls import READS, WRITES
from replayspec.spec.rules.registry import select_rules

pytest.importorskip("gymnasium")
from replayspec.conformance.collect.configs import judge_from_env
from replayspec.conformance.collect.player import Player

EXAMPLES = {
    f"{rule.id}-{number}": example
    for rule in select_rules(["COLLECT"])
    for number, example in enumerate(rule.examples, 1)
}


def figures(stats):
    if isinstance(stats, Exception):
        return {"refused": True}
    names = "n_steps", "n_episodes", "returns", "lengths", "mean_length", "std_length"
    return {"refused": False, **{name: getattr(stats, name) for name in names}}


def table_of(example):
    *writes, read = example.calls
    case, notes = Session(**example.given, calls=writes), Judgement(Guard(), frozenset(), "")
    if read["call"] == "from_env":
        result = judge_from_env(Functions, case, case.space, notes)
        return [{"refused": True} if isinstance(result, Exception) else result]
    player = Player(Functions, Functions.profile, case, notes)
    world, stored, reported, resets = player.world, [], [], []
    for call in case.calls:
        result = player.play(call)
        reported += [figures(result)] if call.call == "collect" else []
        resets += [env for env, _ in world.resets]
        taken = {step.place: step.action for step in world.steps}
        stored = [] if player.buffer.clears else stored
        for row in player.buffer.rows:
            more = {"taken": taken[row.place], "seen": player.policy.seen.get(row.place)}
            stored.append({**vars(row), **row.fields, **more})
    assert notes.verdict.violations == []
    return {
        "stored": sorted(stored, key=lambda row: row["env"]),
        "reported": reported,
        "totals": [figures(player.collector.stats)],
        "env_states": [
            {"resets": resets.count(env), "closed": env in world.closed}
            for env in range(case.num_envs)
        ],
    }[read["call"]]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_holds(name):
    expected = EXAMPLES[name].expected
    table = [{column: row[column] for column in expected[0]} for row in table_of(EXAMPLES[name])]
    assert list(map(plain, table)) == expected


def test_the_examples_use_the_whole_vocabulary():
    used = {call["call"] for example in EXAMPLES.values() for call in example.calls}
    assert used == {call.__name__ for call in (*WRITES, *READS)}
