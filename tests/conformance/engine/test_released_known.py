"""Known-failure files as they were written for spec 1.0."""

from pathlib import Path

from replayspec import check
from replayspec.conformance.engine.known import read_known
from replayspec.conformance.subjects import SUBJECTS
from tests.harmless.values import TimeLimitAsDone

HERE = Path(__file__).parent


def test_every_entry_loads_with_its_case():
    entries = read_known(HERE / "released_tianshou.toml", SUBJECTS)
    assert len(entries) == (HERE / "released_tianshou.toml").read_text().count("[[known]]")


def test_an_entry_still_covers_its_cause():
    report = check(TimeLimitAsDone, effort="quick", known=HERE / "released_sb3.toml")

    [harmful] = [cause for cause in report.causes if cause.level == "MUST"]
    assert harmful.known.script == "timeouts_terminate.py"
    assert report.conforms
