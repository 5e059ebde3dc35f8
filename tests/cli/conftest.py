import subprocess
import sys

import pytest


@pytest.fixture
def replayspec(tmp_path):
    """Runs the command in an empty folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "replayspec", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
