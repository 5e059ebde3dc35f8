"""A mistyped rule id must never become a pass."""

import ast
import re
from pathlib import Path

import pytest

from replayspec import conformance
from replayspec.conformance.buffers.judges.notes import Notes
from replayspec.conformance.kit.evidence import Evidence
from replayspec.conformance.kit.guard import Guard
from replayspec.spec.rules.registry import GROUPS, RULES

SOURCE = Path(conformance.__file__).parent
RULE_ID = re.compile(rf"\b(?:{'|'.join(GROUPS)})-[a-z][a-z0-9-]*")


def ids_in(folder):
    return {
        (str(path.relative_to(SOURCE)), id)
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for id in RULE_ID.findall(node.value)
    }


def exists(id):
    is_stem = id.endswith("-")  # An f-string goes on from it.
    return any(rule.startswith(id) for rule in RULES) if is_stem else id in RULES


def test_every_id_in_the_suite_exists():
    named = ids_in(SOURCE)

    assert len(named) > len(RULES)
    assert {(path, id) for path, id in named if not exists(id)} == set()


@pytest.mark.parametrize("folder", ["play", "model"])
def test_playing_and_the_model_name_no_rule(folder):
    assert (SOURCE / "buffers" / folder).is_dir()
    assert ids_in(SOURCE / "buffers" / folder) == set()


@pytest.mark.parametrize(
    "note",
    [
        lambda notes, id: notes.met(id),
        lambda notes, id: notes.met(id, occurred=False),
        lambda notes, id: notes.excuse("a reason", id),
        lambda notes, id: notes.fail(id, None, "Wrong.", 1, 2),
        lambda notes, id: notes.evidence.met(id, occurred=False),
        lambda notes, id: notes.evidence.expect(id, True, "Wrong."),
    ],
)
def test_a_mistyped_id_in_a_judge_is_an_error(note):
    with pytest.raises(LookupError, match="'STORE-flag', which does not exist"):
        note(Notes(Evidence(Guard()), None, frozenset()), "STORE-flag")
