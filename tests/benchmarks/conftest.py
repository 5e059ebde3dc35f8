import pytest

from tests.cli.conftest import replayspec  # noqa: F401

pytest.importorskip("numba")
