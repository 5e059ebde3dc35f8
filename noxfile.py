"""Every check of the project. Plain `nox` runs those that need no other replay library."""

import nox

nox.needs_version = ">=2025.2.9"
nox.options.reuse_venv = "yes"
nox.options.default_venv_backend = "venv"

PYPROJECT = nox.project.load_toml("pyproject.toml")
# The CPU build where the index offers one. It goes in first, so that no library picks another.
TORCH = "torch==2.13.0"


def install(session: nox.Session, *groups: str, extras: str = "") -> None:
    """Install this checkout, with extras and dependency groups from pyproject.toml."""
    project = f".[{extras}]" if extras else "."
    session.install("-e", project, *nox.project.dependency_groups(PYPROJECT, *groups))


@nox.session
def lint(session: nox.Session) -> None:
    """Style, strict types and the import layers."""
    install(session, "lint", extras="fast,gym,pytest")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def tests(session: nox.Session) -> None:
    """Our own tests."""
    install(session, "test", extras="fast,gym")
    session.run("pytest", "--numprocesses=auto", *session.posargs)


@nox.session
def conformance(session: nox.Session) -> None:
    """The suite on both of our buffers."""
    install(session, extras="fast,gym")
    for target in ("reference", "fast"):
        session.run("replayspec", "check", target, "--strict", *session.posargs)


@nox.session(default=False)
def minari(session: nox.Session) -> None:
    """Datasets, against Minari's own writer and loader."""
    install(session, "test", extras="fast,minari")
    session.run("pytest", "tests/minari", *session.posargs)
