"""Playing takes results as they come, and leaves no backend open."""

import pytest

from replayspec import Profile, ReferenceBuffer, check_history
from tests.conformance import toys
from tests.conformance.support import assert_harmless, only_harm, quick
from tests.conformance.toys import Toy, toy

FIELD = {"shape": [2], "dtype": "float32"}
CONFIG = {"capacity": 4, "obs": FIELD, "action": FIELD}
ADD, SAMPLE = {"call": "add", "steps": 2, "ends": "T"}, {"call": "sample"}


class DeviceTensor:
    """As PyTorch's, it cannot be read until it is detached and moved."""

    def __init__(self, array, is_detached=False, is_on_host=False):
        self.array, self.is_detached, self.is_on_host = array, is_detached, is_on_host
        self.dtype = array.dtype

    def detach(self):
        return DeviceTensor(self.array, True, self.is_on_host)

    def cpu(self):
        return DeviceTensor(self.array, self.is_detached, True)

    def __array__(self, dtype=None, copy=None):
        if not (self.is_detached and self.is_on_host):
            raise TypeError("This tensor is on a device, or needs a gradient.")
        return self.array


def with_gradient(array):
    import torch

    tensor = torch.as_tensor(array)
    return tensor.requires_grad_(tensor.is_floating_point())


@pytest.mark.parametrize("tensor", [DeviceTensor, with_gradient], ids=["device", "torch"])
def test_results_may_be_tensors(tensor):
    if tensor is with_gradient:
        pytest.importorskip("torch")

    class OfTensors(Toy):
        def sample(self, n):
            return {name: tensor(column) for name, column in super().sample(n).items()}

    assert_harmless(quick(OfTensors, strict=True))
    assert "STORE-flags" in only_harm(quick(toy(OfTensors, toys.TimeLimitAsDone))).rules


@pytest.mark.parametrize("base", [Toy, toys.RaisesPastTwenty, toys.TimeLimitAsDone])
def test_every_backend_of_a_run_is_closed_once(base):
    built, closed = [], []

    class Closable(base):
        def __init__(self, config, compute_reward=None):
            super().__init__(config)
            built.append(self)

        def close(self):
            closed.append(self)

    quick(Closable)

    assert built
    assert sorted(map(id, closed)) == sorted(map(id, built))


def test_twins_sources_and_loaded_buffers_are_closed_too():
    closed = set()

    class Closable(ReferenceBuffer):
        profile = Profile(features={"seed", "update", "save"})

        def close(self):
            closed.add(self)

    calls = [ADD, {"call": "update", "source": [ADD]}, {"call": "save"}, SAMPLE]
    check_history(Closable, {"config": CONFIG, "calls": calls})
    assert len(closed) == 3

    twins = {"config": CONFIG | {"seed": 1}, "calls": [ADD, SAMPLE], "twin": "same_seed"}
    check_history(Closable, twins)
    assert len(closed) == 5
