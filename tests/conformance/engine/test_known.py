"""Known failures."""

import pytest

from replayspec import check
from replayspec.conformance.engine import run as engine
from replayspec.conformance.engine.known import KnownFailure, KnownFailures, known_toml
from replayspec.conformance.starter import Adapter
from replayspec.spec.errors import ConfigError
from tests.conformance import backends


@pytest.fixture
def pinned(tmp_path):
    text = known_toml(check(backends.TwoFlagFaults, effort="quick"))
    path = tmp_path / "known.toml"
    path.write_text(text.replace('reason = ""', 'reason = "the \\"flags\\" are lost"'))
    return path


def test_pinned_failures_are_replayed_without_reducing(pinned, monkeypatch):
    monkeypatch.setattr(engine, "reduce", lambda *_: pytest.fail("a known failure was reduced"))

    report = check(backends.TwoFlagFaults, effort="quick", known=pinned, seed=5, strict=True)

    assert report.conforms
    assert report["STORE-flags"].status == "known"
    assert report["STORE-flags"].message == 'the "flags" are lost'


def test_writing_the_list_again_keeps_reasons_and_cases(pinned):
    before = set(KnownFailures.from_file(pinned).known)
    pinned.write_text(known_toml(check(backends.TwoFlagFaults, effort="quick", known=pinned)))
    assert set(KnownFailures.from_file(pinned).known) == before


def test_the_same_rule_failing_under_another_option_is_new():
    known = [KnownFailure(rule="STORE-flags", reason="stacks", needs={"stack"})]

    result = check(backends.TwoFlagFaults, effort="quick", known=known)["STORE-flags"]

    assert result.status == "failed"
    assert result.counterexample.needs == ("multi_env",)


def test_an_entry_without_a_case_covers_its_whole_rule():
    known = [KnownFailure(rule="STORE-flags", reason="everywhere")]
    assert check(backends.TwoFlagFaults, effort="quick", known=known, strict=True).conforms


def test_a_known_failure_that_has_gone_is_flagged(pinned):
    report = check(backends.Stacking, effort="quick", known=pinned, strict=True)

    assert report["STORE-flags"].status == "passed"
    assert 'the "flags" are lost' in report["STORE-flags"].now_passing
    assert not report.conforms


def test_a_pinned_case_that_needs_undeclared_features_is_not_played(pinned):
    report = check(Adapter, effort="quick", known=pinned)

    assert report.conforms
    assert len(report["STORE-flags"].now_passing) == 2


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ('rule = "STORE-flag"\nreason = "r"', "Did you mean 'STORE-flags'"),
        ('rule = "STORE-flags"\nreason = " "', "reason: say why"),
        ('rule = "STORE-flags"', "reason: Field required"),
        ('rule = "STORE-flags"\nreson = "r"', "Did you mean 'reason'"),
        ('rule = "STORE-flags"\nreason = "r"\ncase = "{"', "case: Invalid JSON"),
    ],
)
def test_a_wrong_entry_gets_advice(tmp_path, entry, advice):
    (tmp_path / "known.toml").write_text(f"[[known]]\n{entry}\n")
    with pytest.raises(ConfigError, match=advice):
        check(Adapter, known=tmp_path / "known.toml")
