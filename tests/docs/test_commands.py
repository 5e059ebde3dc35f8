"""`replayspec explain` and `replayspec export`."""

import json

import jsonschema
import pytest
from typer.testing import CliRunner

from replayspec.cli.app import app
from replayspec.spec.errors import ConfigError
from replayspec.spec.rules.registry import RULES, SPEC_VERSION


def run(*arguments):
    return CliRunner(env={"COLUMNS": "200"}).invoke(app, arguments, catch_exceptions=False).output


def test_explain_prints_the_whole_record():
    rule = RULES["HER-final"]
    output = run("explain", "her-final")
    for text in (rule.statement, rule.why, rule.hint, *rule.reports, rule.examples[0].title):
        assert text in output
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert "Needs hindsight, hindsight.strategy=final" in lines
    assert "given(hindsight={strategy: final, probability: 1})" in lines
    assert "play(frames=[1, 2, 3], end=terminated)" in lines
    assert {"obs goal", "1 3", "2 3"} <= set(lines)


def test_explain_can_show_every_rule():
    output = run("explain", "*")
    assert [id for id, rule in RULES.items() if f"{id} ({rule.level})" not in output] == []


def test_explain_suggests_the_nearest_rule():
    with pytest.raises(ConfigError, match="Did you mean 'HER-final'"):
        run("explain", "HER-finale")


def test_exported_examples_fit_the_exported_schema(tmp_path):
    run("export", "schema", "--output", str(tmp_path / "schema.json"))
    validator = jsonschema.Draft202012Validator(json.loads((tmp_path / "schema.json").read_text()))
    document = json.loads(run("export", "examples"))
    assert document["spec_version"] == SPEC_VERSION
    rules = {rule["id"]: rule for rule in document["rules"]}
    assert list(rules) == list(RULES)
    for id, rule in rules.items():
        for example in () if id.startswith(("PADDING", "COLLECT")) else rule["examples"]:
            validator.validate(example["given"])
    assert not validator.is_valid({**rules["HER-final"]["examples"][0]["given"], "capacity": 0})
