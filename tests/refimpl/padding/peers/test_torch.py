"""Needs torch and tianshou."""

import numpy as np
import pytest

from replayspec import BufferConfig, ReferenceBuffer, drop_last_steps, gae
from replayspec.spec.tree import leaves

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("lam", [0, 0.95, 1])
def test_gae_gives_tianshous_numbers(lam):
    data = pytest.importorskip("tianshou.data")
    from tianshou.algorithm import Algorithm

    generator = np.random.default_rng(0)
    steps, envs = 200, 3
    rewards, values, next_values = generator.normal(size=(3, steps, envs))
    terminated, truncated = generator.random((2, steps, envs)) < 0.15
    terminated[-1] = truncated[-1] = False
    assert (terminated & truncated).any()
    buffer, blank = data.VectorReplayBuffer(steps * envs, envs), np.zeros(envs)
    for reward, ends, cut in zip(rewards, terminated, truncated, strict=True):
        buffer.add(data.Batch(obs=blank, act=blank, rew=reward, terminated=ends, truncated=cut))
    batch, indices = buffer.sample(0)  # Env by env, each with an open end.
    targets, advantages = Algorithm.compute_episodic_return(
        batch, buffer, indices, next_values.T.ravel(), values.T.ravel(), 0.97, lam
    )

    rollout = rewards, values, next_values, terminated, truncated
    side_by_side = [result.T.ravel() for result in gae(*rollout, gamma=0.97, lam=lam)]
    joined = gae(*(a.T.ravel() for a in rollout), gamma=0.97, lam=lam, lengths=[steps] * envs)
    for ours in side_by_side, joined:
        np.testing.assert_allclose(ours, (advantages, targets), rtol=1e-6, atol=1e-6)


def test_a_batch_goes_to_torch_without_a_copy():
    number = {"shape": [], "dtype": "uint8"}
    config = BufferConfig(capacity=4, obs={"a": {"b": number}}, action=number, stack={"size": 2})
    buffer = ReferenceBuffer(config)
    buffer.add({"a": {"b": 1}}, 2, 3, {"a": {"b": 4}}, False, False)
    batch = buffer.sample(5)
    tensors = batch.map(torch.from_numpy)
    addresses = [tensor.data_ptr() for _, tensor in leaves(tensors.to_dict())]
    assert addresses == [array.ctypes.data for _, array in leaves(batch.to_dict())]
    assert [len(part) for part in tensors.split(3)] == [3, 2]


def test_a_value_functions_output_is_taken_as_it_comes():
    values = torch.arange(5.0, requires_grad=True)
    now, later = drop_last_steps([3, 2], values, values.roll(-1))
    _, targets = gae([0, 0, 0], now, later, [0, 0, 0], [0, 1, 1], gamma=0.5, lam=0)
    now.sum().backward()
    assert (targets.tolist(), values.grad.tolist()) == ([0.5, 1, 2], [1, 1, 0, 1, 0])
