"""What a backend may do to the process that it runs in."""

import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

from replayspec.conformance.workers.process import Process, WorkerLost
from replayspec.spec.errors import AdapterError

SERVICE = """
class Service:
    def __init__(self, factory, guard):
        self.call = lambda name, *arguments: getattr(factory, name)(*arguments)
"""
TARGET = """
import argparse, multiprocessing, os, resource, threading, time

argparse.ArgumentParser().parse_args()
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
KEPT = []

def idle():
    pass

class Tricks:
    def spawn():
        child = multiprocessing.get_context("spawn").Process(target=idle)
        child.start()
        child.join()
        return child.exitcode

    def keep_files(count):
        KEPT.extend(open(os.devnull) for _ in range(count))
        return os.getpid()

    def keep_threads(count):
        for _ in range(count):
            threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        return os.getpid()

    def die_after_forking():
        if os.fork() == 0:
            time.sleep(60)
        os._exit(7)
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")


@pytest.fixture
def call(tmp_path, monkeypatch):
    # A colon cannot be passed on in PYTHONPATH, and Python ignores a `Path` in sys.path.
    for folder in ("a:b", "scratch"):
        (tmp_path / folder).mkdir()
    (tmp_path / "a:b/service.py").write_text(SERVICE)
    (tmp_path / "tricks.py").write_text(TARGET)
    monkeypatch.setattr(sys, "path", [*sys.path, Path.cwd(), str(tmp_path / "a:b")])
    target = f"{tmp_path}{os.sep}tricks.py:Tricks"
    with closing(Process(target, tmp_path / "scratch", "service:Service")) as process:
        yield lambda *arguments: process.request("call", *arguments)


def test_a_target_may_spawn_processes_that_import_it(call, tmp_path):
    assert call("spawn") == 0
    assert not list(tmp_path.glob("__pycache__"))


def test_files_that_earlier_backends_kept_are_not_held_against_a_later_one(call):
    first = call("keep_files", 20)
    assert call("keep_files", 1) == first
    assert call("keep_files", 45) != first
    with pytest.raises(AdapterError, match="left so many files open"):
        call("keep_files", 100)


def test_threads_do_not_pile_up(call):
    assert call("keep_threads", 150) != call("keep_threads", 150)


def test_a_crash_is_seen_although_a_forked_child_lives_on(call):
    with pytest.raises(WorkerLost, match="exit status 7"):
        call("die_after_forking")
