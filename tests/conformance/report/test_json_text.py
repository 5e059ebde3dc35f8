"""Reports as files."""

import json
from pathlib import Path

from replayspec.conformance.report.json_text import report_json
from replayspec.conformance.report.record import Report
from tests.conformance.report.made import CRASH, WRONG, report


def test_each_cause_and_result_has_a_line_and_reads_back():
    made = report(WRONG, CRASH)
    text = report_json(made)
    records = [line.rstrip(",") for line in text.splitlines() if line.startswith("    ")]
    expected = [each.model_dump(mode="json") for each in (*made.causes, *made.results)]
    assert list(map(json.loads, records)) == expected
    assert Report.model_validate_json(text) == made


def test_a_report_on_the_first_spec_gets_a_cause_for_each_counterexample():
    old = Report.from_file(Path(__file__).with_name("spec_1.json"))
    assert [(cause.rules, cause.level, cause.effect) for cause in old.causes] == [
        (("PRIORITY-new-step",), "MUST", "wrong data"),
        (("PRIORITY-fresh-handles",), "SHOULD", "none"),
    ]
    assert old.conforms
    assert Report.model_validate_json(report_json(old)) == old
