"""Helpers for tests that run the suite."""

from pathlib import Path


def named(backend):
    """The name under which workers load one of the classes in backends.py."""
    return f"{Path(__file__).with_name('backends.py')}:{backend}"


def with_status(report, status):
    return [result.rule for result in report.results if result.status == status]
