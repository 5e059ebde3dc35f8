"""Saving writes exactly the given path, and never costs the last good checkpoint."""

import errno
import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from replayspec import ReferenceBuffer, ReplayError
from replayspec.spec.errors import InputError, SaveError
from tests.runtime.support import config, walk

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, links and file modes")


def buffer_of(steps):
    return walk(ReferenceBuffer(config(obs={"shape": [1000], "dtype": "int64"})), 0, steps)


@pytest.fixture
def path(tmp_path):
    """A checkpoint of 3 steps, alone in its folder."""
    buffer_of(3).save(tmp_path / "run.npz")
    return tmp_path / "run.npz"


def steps_in(path):
    assert os.listdir(path.parent) == [path.name]
    return len(ReferenceBuffer.load(path))


@pytest.mark.parametrize("name", ["run", "run.pkl", "a.b.npz", "[é] 1", ".hidden", "x" * 255])
def test_exactly_the_given_name_is_written(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    buffer_of(2).save(name)
    assert steps_in(tmp_path / name) == 2


@posix
def test_a_hundred_kills(tmp_path):
    program = Path(__file__).with_name("kill_while_saving.py")
    output = subprocess.check_output([sys.executable, program, tmp_path / "run", "100"])
    outcomes = [json.loads(line) for line in output.splitlines()]
    assert len(outcomes) == 100
    assert all(each["is_exact"] and each["found"] >= each["confirmed"] for each in outcomes)
    found = [each["found"] for each in outcomes]
    assert found == sorted(found)
    # Some kills came in mid-write, and what they left did not pile up.
    assert max(each["drafts"] for each in outcomes) == 1
    buffer_of(1).save(tmp_path / "run")
    assert steps_in(tmp_path / "run") == 1


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.97, 0.99999])
def test_a_disk_that_fills_at_any_point(path, tmp_path_factory, share):
    resource = pytest.importorskip("resource")
    buffer, whole = buffer_of(9), tmp_path_factory.mktemp("whole") / "run"
    buffer.save(whole)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * whole.stat().st_size), usual[1]))
    try:
        with pytest.raises(SaveError, match=r"Cannot save .*run\.npz: File too large"):
            buffer.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert steps_in(path) == 3
    buffer.save(path)
    assert steps_in(path) == 9


def test_a_disk_that_reports_being_full_only_when_flushed(path, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space left") as raised:
        buffer_of(9).save(path)
    assert (raised.value.errno, isinstance(raised.value, ReplayError)) == (errno.ENOSPC, True)
    assert steps_in(path) == 3


@posix
def test_the_bytes_reach_the_disk_before_the_name_and_the_name_before_returning(path, monkeypatch):
    events, replace = [], os.replace

    def fsync(descriptor):
        status = os.fstat(descriptor)
        events.append("folder" if stat.S_ISDIR(status.st_mode) else status.st_size)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(os, "replace", lambda *paths: (events.append("rename"), replace(*paths)))
    buffer_of(9).save(path)
    assert events == [path.stat().st_size, "rename", "folder"]


def test_ctrl_c(path):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        buffer_of(9).save(path, progress=interrupt)
    assert steps_in(path) == 3


def test_of_saves_that_overlap_the_one_that_began_later_stays(path):
    buffer_of(9).save(path, progress=lambda done, total: buffer_of(5).save(path))
    assert (steps_in(path), list(path.parent.iterdir())) == (5, [path])


def test_a_slow_flush_neither_blocks_the_buffer_nor_replaces_a_newer_file(cls, path, monkeypatch):
    buffer, is_flushing, may_finish = walk(cls(config()), 0, 1), Event(), Event()

    def slow_once(descriptor):
        monkeypatch.undo()
        is_flushing.set()
        assert may_finish.wait(60)

    monkeypatch.setattr(os, "fsync", slow_once)
    with ThreadPoolExecutor(1) as pool:
        periodic = pool.submit(buffer.save, path)
        assert is_flushing.wait(60)
        walk(buffer, 1, 7).save(path)
        may_finish.set()
        periodic.result()
    assert len(cls.load(path)) == 7


def test_a_missing_file_is_named(cls, tmp_path):
    with pytest.raises(FileNotFoundError) as raised:
        cls.load(path := tmp_path / "nope.npz")
    assert str(raised.value) == f"[Errno 2] No such checkpoint: {str(path)!r}"
    assert (raised.value.errno, raised.value.filename) == (errno.ENOENT, str(path))


@posix
def test_a_link_and_the_files_mode_are_kept(path, tmp_path_factory):
    link = tmp_path_factory.mktemp("links") / "latest"
    link.symlink_to(path)
    path.chmod(0o600)
    buffer_of(9).save(link)
    assert (link.is_symlink(), steps_in(path), path.stat().st_mode & 0o777) == (True, 9, 0o600)


@posix
def test_places_that_cannot_hold_a_checkpoint(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("pipe", "not a file"), ("", "not a file"), ("a/b", "does not exist")]:
        with pytest.raises(SaveError, match=cause):
            buffer_of(1).save(tmp_path / name)
    assert [each.is_fifo() for each in tmp_path.iterdir()] == [True]


@pytest.mark.parametrize("value", [None, 1, "a\0b"])
def test_what_is_no_path(value):
    for call in (buffer_of(1).save, ReferenceBuffer.load):
        with pytest.raises(InputError, match="path must be"):
            call(value)
