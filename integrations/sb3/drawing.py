"""Where SB3 draws differently from `Buffer`: its generator, and rewards under `VecNormalize`."""

from typing import Any

import numpy as np

from replayspec.fast.buffer import Buffer
from replayspec.spec.batch import Batch
from replayspec.spec.tree import Array

_SPREAD = np.full(4, 0x9E3779B97F4A7C15, np.uint64)
"""Odd, so that a product with it carries a float's 52 random bits into all 64."""


def seed_from_numpy(buffer: Buffer) -> None:
    """Let NumPy's global generator decide the next draw, as it decides those of SB3's buffers.

    Nothing tells when that generator is seeded, so this precedes every draw. `Buffer.seed` would
    cost as much as the draw.
    """
    np.multiply(
        np.random.random_sample(4).view(np.uint64), _SPREAD, buffer._storage.store.generator
    )


def normalized_returns(buffer: Buffer, batch: Batch, normalizer: Any) -> Array:
    """`VecNormalize` clips each reward, so an n-step sum has to be taken apart."""
    config = buffer.config
    if config.n_step == 1:
        return np.asarray(normalizer.normalize_reward(batch.reward))
    offsets = np.arange(min(config.n_step, config.env_capacity))
    ids = batch.step_id[:, None] + offsets * config.num_envs
    stops = np.array([buffer.step_ids(env).stop for env in range(config.num_envs)])
    exists = ids < stops[batch.env, None]
    steps = buffer.get(np.where(exists, ids, ids[:, :1]).ravel(), n_step=1)
    in_window = exists & (steps.episode_id.reshape(ids.shape) == batch.episode_id[:, None])
    rewards = normalizer.normalize_reward(steps.reward).reshape(ids.shape)
    return np.asarray((rewards * in_window) @ config.gamma**offsets, np.float32)
