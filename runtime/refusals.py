"""The refusals that depend on what a buffer holds."""

from collections import Counter

import numpy as np

from replayspec.runtime import memory
from replayspec.runtime.storage import Storage
from replayspec.spec.errors import EmptyBufferError, InputError, UnknownIdError
from replayspec.spec.origins import is_tagged, untagged
from replayspec.spec.tree import Array


def nothing_to_draw_error(kept: int) -> EmptyBufferError:
    """The refusal of a draw from no steps, or from steps of which none has a probability."""
    if kept == 0:
        return EmptyBufferError("The buffer is empty. Add a step before you sample.")
    return EmptyBufferError("Every priority is 0. Set priority.epsilon above 0.")


def episodes_that_fit(storage: Storage, n: int) -> list[tuple[int, int]]:
    """`storage.draw_episodes(n)`, unless copies of those would not fit in memory."""
    request, size = f"n asks for {n:,} episodes", memory.step_bytes(storage.config)
    least = n * (memory.EPISODE_OVERHEAD + size)  # Each has a frame more than it has steps.
    memory.check_result(request, least)
    before, drawn = storage.sampler_state(), storage.draw_episodes(n)
    steps = sum(len(storage.steps_of(*each)) * count for each, count in Counter(drawn).items())
    try:
        memory.check_result(request, least + steps * size)
    except InputError:
        storage.resume_sampler(before)
        raise
    return drawn


def own_rows(origin: int, step_ids: Array, values: Array) -> tuple[Array, Array]:
    """The ids and values of this buffer's rows, from a batch that may hold those of others."""
    ids, is_foreign = untagged(step_ids, origin)
    if len(ids) and is_foreign.all():
        raise UnknownIdError(
            "step_ids holds only rows that other buffers returned. Call update_priorities on the "
            "buffer that drew them. A loaded or unpickled buffer counts as another."
        )
    return ids[~is_foreign], values[~is_foreign]


def issued(storage: Storage, step_ids: Array) -> Array:
    """`step_ids`, of which some may be late, but none is one that no step has had."""
    numbers, envs = np.divmod(step_ids - 1, storage.config.num_envs)
    _, added = storage.counts()
    if (unknown := (step_ids < 1) | (numbers >= added[envs])).any():
        raise UnknownIdError(
            f"step_ids holds {step_ids[unknown][0]}, which no step has had. Pass a batch's "
            "step_id, or step_id[:, burn_in] for sequences."
        )
    return step_ids


def no_step_error(storage: Storage, step_ids: Array) -> UnknownIdError:
    """The refusal of ids of which some step is not kept."""
    places = ((id, *divmod(id - 1, storage.config.num_envs)) for id in step_ids.tolist())
    id = next(id for id, number, env in places if number not in storage.kept(env))
    what = "names a row of another buffer" if is_tagged(np.array(id)) else "is not a kept step"
    return UnknownIdError(f"step_ids holds {id}, which {what}.")


def no_episode_error(id: int) -> UnknownIdError:
    """The refusal of an episode that is not kept."""
    return UnknownIdError(f"id is {id}, but no kept step belongs to that episode.")
