"""The report as JSON, laid out so that a diff of two runs shows what changed."""

import json

from replayspec.conformance.report.record import Report

_A_LINE_EACH = ("causes", "results")


def report_json(report: Report) -> str:
    """One field a line, and within `causes` and `results` one record a line."""
    lines = []
    for name, value in report.model_dump(mode="json").items():
        text = json.dumps(value)
        if name in _A_LINE_EACH and value:
            text = "[\n" + ",\n".join(f"    {json.dumps(each)}" for each in value) + "\n  ]"
        lines.append(f'  "{name}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"
