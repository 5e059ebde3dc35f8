"""Needs JAX."""

import numpy as np
import pytest

from replayspec import Batch

jax = pytest.importorskip("jax")


def test_a_batch_goes_to_jax_and_aligned_arrays_are_shared():
    memory = np.arange(64, dtype=np.float32)
    start = -memory.ctypes.data % 64 // 4
    batch = Batch(obs={"aligned": memory[start:][:8], "other": memory[start + 1 :][:8]})
    arrays = batch.map(jax.device_put)
    assert arrays.obs["aligned"].unsafe_buffer_pointer() == batch.obs["aligned"].ctypes.data
    np.testing.assert_equal(arrays.map(np.asarray).to_dict(), batch.to_dict())
