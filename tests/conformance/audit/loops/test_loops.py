"""`replayspec audit` on right and wrong loops. `AUDIT_SEEDS=10` runs each on ten seeds."""

import importlib
import json
import multiprocessing
import os
import sys
from pathlib import Path

import pytest

from replayspec import Audit
from replayspec.cli.app import main
from replayspec.conformance.report.json_text import report_json
from replayspec.spec.rules.registry import RULES
from tests.conformance.audit.loops.right import RIGHT
from tests.conformance.audit.loops.wrong import WRONG

ROOT = Path(__file__).parents[4]
SEEDS = range(int(os.environ.get("AUDIT_SEEDS", "1")))


def command(*arguments):
    os.chdir(ROOT)
    sys.argv = ["replayspec", *arguments]
    main()


@pytest.fixture(scope="module", autouse=True)
def _prepared():
    """What every fork would otherwise import and build for itself."""
    importlib.import_module("replayspec.conformance.audit.attach.script")
    for loop in (RIGHT["tuple"], RIGHT["frozen_lake"]):
        loop.env()
    report_json(Audit().report())


@pytest.fixture
def audit(tmp_path, capfd):
    """Audits a loop, checks the exit status, and returns the rules of each MUST cause."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("Each loop runs in a fork of this process, which has done the imports.")

    def run(name, loop, seed):
        pytest.importorskip(loop.needs)
        report = tmp_path / "report.json"
        script = "-m", "tests.conformance.audit.loops.train", name, str(seed)
        process = multiprocessing.get_context("fork").Process(
            target=command, args=("audit", "--json", str(report), *script)
        )
        process.start()
        process.join(120)
        process.kill()
        printed = "".join(capfd.readouterr())
        print(printed)
        assert "finished after" in printed, "The script failed."
        assert process.exitcode in loop.statuses
        causes = json.loads(report.read_text("utf-8"))["causes"]
        return [cause["rules"] for cause in causes if cause["level"] == "MUST"]

    return run


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", RIGHT)
def test_a_right_loop_is_not_accused(audit, name, seed):
    assert audit(name, RIGHT[name], seed) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_loop_has_its_one_cause(audit, name, seed):
    causes = audit(name, WRONG[name], seed)
    assert len(causes) == 1
    assert WRONG[name].rules.intersection(causes[0])


def test_wrong_loops_have_names_of_their_own_and_break_must_rules():
    assert not RIGHT.keys() & WRONG.keys()
    assert {RULES[rule].level for loop in WRONG.values() for rule in loop.rules} == {"MUST"}
