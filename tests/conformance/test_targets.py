"""A target's imports find the user's own tree, and not an installed copy of it."""

import sys
from pathlib import Path

import pytest

from replayspec.conformance.targets import load_target

ADAPTER = "from mybuf import WHERE\n"


@pytest.fixture(autouse=True)
def with_an_installed_copy(tmp_path, monkeypatch):
    write({f"{tmp_path}/installed/mybuf.py": "WHERE = 'installed'"})
    (tmp_path / "tree").mkdir()
    monkeypatch.chdir(tmp_path / "tree")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "installed"), *sys.path])
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        del sys.modules[name]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("target", "adapter", "library"),
    [
        ("mine.py", "mine.py", "mybuf.py"),
        ("mine", "mine.py", "mybuf.py"),
        ("sub/mine.py", "sub/mine.py", "sub/mybuf.py"),
        ("sub/mine.py", "sub/mine.py", "mybuf/__init__.py"),
        ("src/mybuf/mine.py", "src/mybuf/mine.py", "src/mybuf/__init__.py"),
        ("mine.v2.py", "mine.v2.py", "mybuf.py"),
        ("random.py", "random.py", "mybuf.py"),
    ],
)
def test_the_tree_comes_first(target, adapter, library):
    write({adapter: ADAPTER, library: "WHERE = 'tree'"})
    assert load_target(f"{target}:WHERE") == "tree"


def test_the_installed_copy_serves_if_there_is_no_other():
    write({"mine.py": ADAPTER})
    assert load_target("mine.py:WHERE") == "installed"


def test_the_named_file_is_loaded_and_not_a_package_of_its_name():
    write({"mine.py": "WHERE = 'file'", "mine/__init__.py": "WHERE = 'package'"})
    assert load_target("mine.py:WHERE") == "file"
