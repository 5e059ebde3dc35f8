"""The forms in which a learner gets its batch. Each takes the columns that a buffer drew."""

from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from tests.conformance.audit.loops.buffers import columns_of, each
from tests.conformance.audit.loops.feeding import GAMMA

Transition = namedtuple("Transition", "state action next_state reward")
Samples = namedtuple("Samples", "observations actions next_observations dones rewards")


@dataclass
class TimeStep:
    before: Any
    control: Any
    payoff: Any
    discount: Any
    after: Any


def as_tuple(rows):
    return tuple(rows[name] for name in ("obs", "action", "reward", "next_obs", "terminated"))


def as_dict(rows):
    keys = "obs", "act", "rew", "obs2", "done"
    extras = {name: rows[name] for name in ("mask",) if name in rows}
    return {**dict(zip(keys, as_tuple(rows), strict=True)), **extras}


def as_columns(rows):
    """A named tuple, in which each single number is a row of an `(n, 1)` float32 column."""
    obs, action, reward, next_obs, done = (each(_column, value) for value in as_tuple(rows))
    return Samples(obs, action, next_obs, done, reward)


def _column(array):
    return array[:, None].astype(np.float32) if array.ndim == 1 else array


def with_not_done(rows):
    obs, action, reward, next_obs, done = as_tuple(rows)
    return [obs, action, next_obs, reward[:, None], 1.0 - done[:, None]]


def with_discount(rows):
    obs, action, reward, next_obs, done = as_tuple(rows)
    return TimeStep(obs, action, reward, (GAMMA ** rows["span"] * ~done).astype("f4"), next_obs)


def with_every_flag(rows):
    """`done` marks any end, and the learner's target reads `terminated`."""
    obs, action, reward, next_obs, terminated = as_tuple(rows)
    flags = {"done": terminated | rows["truncated"], "truncated": rows["truncated"]}
    return SimpleNamespace(
        **flags, terminated=terminated, obs_next=next_obs, obs=obs, act=action, rew=reward
    )


def with_weights(rows):
    return as_tuple(rows), rows["slot"], rows["weight"]


def with_starts(rows):
    return {**as_dict(rows), "is_first": rows["t"] == 0}


def time_major(rows):
    return tuple(column.swapaxes(0, 1) for column in as_tuple(rows))


def as_tensors(rows):
    import torch

    return Samples(*(each(torch.as_tensor, column) for column in as_columns(rows)))


def as_tensordict(rows):
    from tensordict import TensorDict

    obs, action, next_obs, done, reward = as_tensors(rows)
    following = {"observation": next_obs, "reward": reward, "terminated": done.bool()}
    return TensorDict({"observation": obs, "action": action, "next": following}, [len(done)])


def frames(change, pack=as_tuple):
    """Changes `obs` and `next_obs` on their way to the learner."""
    return lambda rows: pack({**rows, **{name: change(rows[name]) for name in ("obs", "next_obs")}})


# These take the list of steps that a `ListMemory` drew.


def as_rows(steps):
    return [tuple(step[:5]) for step in steps]


def with_none_at_the_end(steps):
    return [
        Transition(step.obs, step.action, None if step.terminated else step.next_obs, step.reward)
        for step in steps
    ]


def zipped(steps):
    return as_tuple(columns_of(steps))
