"""Seeds, and copies of a buffer in other processes."""

import copy
import multiprocessing
import pickle
import threading
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest

from replayspec import Batch
from replayspec.spec.errors import InputError
from tests.runtime.support import config, refused, walk

METHODS = [each for each in ("fork", "spawn") if each in multiprocessing.get_all_start_methods()]
forks = pytest.mark.skipif("fork" not in METHODS, reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


def filled(cls, **settings):
    buffer = walk(cls(config(capacity=50, **settings)), 0, 50)
    draws(copy.copy(buffer))  # Compiles, so that no child has to.
    return buffer


def draws(buffer):
    return tuple(buffer.sample(16).step_id.tolist())


def send_draws(buffer, pipe):
    pipe.send(draws(buffer))


def in_child(buffer, method="fork"):
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=send_draws, args=(buffer, theirs))
    child.start()
    try:
        assert ours.poll(60), "The child hangs."
        return ours.recv()
    finally:
        child.kill()
        child.join()


def sent(value):
    """As a pool or a queue hands it over."""
    return pickle.loads(ForkingPickler.dumps(value))


def in_pool(buffer):
    return draws(sent(buffer))


workers = pytest.mark.parametrize("worker", [pytest.param(in_child, marks=forks), in_pool])


@pytest.mark.parametrize("n", [0, 7, np.uint64(2**64 - 1), 2**70])
def test_seed_is_the_configs_seed(cls, n):
    buffer = filled(cls, seed=None)
    in_pool(buffer)
    buffer.seed(n)
    seeded = filled(cls, seed=int(n))
    assert (in_pool(buffer), draws(buffer)) == (in_pool(seeded), draws(seeded))


@pytest.mark.parametrize("n", [-1, 1.5, "1"])
def test_a_bad_seed(cls, n):
    with refused(buffer := filled(cls), InputError, "seed must be a whole number"):
        buffer.seed(n)


@workers
@pytest.mark.parametrize("seed", [None, 0])
def test_every_copy_draws_differently(cls, worker, seed):
    buffer = filled(cls, seed=seed)
    assert len({*(worker(buffer) for _ in range(4)), draws(buffer)}) == 5


def test_spawned_children_draw_differently_but_alike_in_every_run():
    from replayspec import ReferenceBuffer  # Its children start soonest.

    buffer = filled(ReferenceBuffer)
    first, second = in_child(buffer, "spawn"), in_child(buffer, "spawn")
    assert len({first, second, draws(buffer)}) == 3
    assert in_child(filled(ReferenceBuffer), "spawn") == first


@workers
def test_a_seeded_run_repeats_and_its_own_draws_ignore_its_workers(cls, worker):
    runs = [[worker(buffer), worker(buffer), draws(buffer)] for buffer in map(filled, [cls] * 2)]
    assert runs[0] == runs[1]
    assert runs[0][-1] == draws(filled(cls))


@workers
def test_a_resumed_run_has_the_workers_that_the_saved_one_would_have_had(cls, worker, tmp_path):
    buffer = filled(cls)
    earlier = worker(buffer)
    buffer.save(tmp_path / "run.npz")
    later = worker(buffer), draws(buffer)
    resumed = cls.load(tmp_path / "run.npz")
    assert (worker(resumed), draws(resumed)) == later
    assert earlier not in later


def test_a_workers_rows_count_as_those_of_the_original(cls):
    buffer, other = filled(cls, priority={}), filled(cls, priority={})
    rows = Batch.concatenate([sent(sent(buffer).get([5])), other.get([6])])
    buffer.update_priorities(rows.step_id, 100)
    assert (buffer.get([5, 6]).weight < 1).tolist() == [True, False]


@forks
def test_a_child_samples_although_another_thread_held_the_lock(cls, tmp_path):
    buffer, is_saving, may_finish = filled(cls), threading.Event(), threading.Event()

    def wait(done, total):
        is_saving.set()
        may_finish.wait(60)

    path = tmp_path / "run.npz"
    saver = threading.Thread(target=buffer.save, args=[path], kwargs={"progress": wait})
    saver.start()
    try:
        assert is_saving.wait(60)
        assert len(in_child(buffer)) == 16
    finally:
        may_finish.set()
        saver.join()
    assert len(cls.load(path)) == 50
