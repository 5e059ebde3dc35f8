"""Each way to install gives a whole, working package. `nox -s package` runs these."""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(
    not os.environ.get("CHECK_PACKAGE"), reason="installs packages: run nox -s package"
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, and a wheel built from it, which is where a folder can drop out."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


def test_the_wheel_holds_every_module(built):
    modules = {
        Path(folder, name).relative_to(ROOT / "src").as_posix()
        for folder, _, names in os.walk(ROOT / "src", followlinks=True)
        for name in names
        if name.endswith((".py", ".typed"))
    }
    shipped = {name for name in zipfile.ZipFile(built["wheel"]).namelist() if "-info/" not in name}
    assert shipped == modules


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_the_main_job_runs_from_outside_the_checkout(built, source, tmp_path):
    venv.create(tmp_path / "env")
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    requirement = built.get(source, f"git+{ROOT.as_uri()}")
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    subprocess.run([*pip, "install", "--quiet", requirement], check=True)

    def run(*arguments):
        command = [scripts / "replayspec", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run("check", "--effort", "quick", "--strict").returncode == 0
    without_numba = run("check", "fast")
    assert without_numba.returncode == 2
    assert 'pip install ".[fast]"' in without_numba.stderr
    assert "pip install tianshou" in run("check", "tianshou").stderr
