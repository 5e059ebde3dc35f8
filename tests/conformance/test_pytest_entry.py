"""Three lines give a maintainer one test for each rule."""

import re
import subprocess
import sys

from tests.conformance.support import named

MODULE = """
from replayspec import conformance_tests

test_conformance = conformance_tests({target!r}, effort="quick", known={known!r}, rules={rules!r})
"""


def outcomes(folder, known, rules=()):
    module = MODULE.format(target=named("SwapsFlags"), known=known, rules=rules)
    (folder / "test_it.py").write_text(module)
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", "test_it.py"]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    return dict(re.findall(r"::test_conformance\[([\w-]+)\] ([A-Z]+)", output)), output


def test_each_rule_is_a_test(tmp_path):
    results, output = outcomes(tmp_path, ())

    assert [rule for rule, outcome in results.items() if outcome == "FAILED"] == ["STORE-flags"]
    assert (results["STORE-len"], results["HER-future"]) == ("PASSED", "SKIPPED")
    assert "Wrong data (MUST)" in output


def test_a_known_failure_is_an_expected_one(tmp_path):
    (tmp_path / "known.toml").write_text('[[known]]\nrule = "STORE-flags"\nreason = "swapped"\n')
    results, _ = outcomes(tmp_path, "known.toml")

    assert results["STORE-flags"] == "XFAIL"
    assert "FAILED" not in results.values()


def test_a_run_that_checks_nothing_fails(tmp_path):
    results, output = outcomes(tmp_path, (), "HER")

    assert set(results.values()) == {"FAILED"}
    assert "not declared: hindsight" in output
