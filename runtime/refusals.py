"""The refusals that depend on what a buffer holds."""

import numpy as np

from replayspec.runtime.storage import Storage
from replayspec.spec.errors import EmptyBufferError, GapError, UnknownIdError
from replayspec.spec.tree import Array


def gap_error(env: int) -> GapError:
    """The refusal of an observation that does not continue its episode."""
    return GapError(
        f"obs of env {env} differs from its previous next_obs, but that step did not end the "
        "episode. After a reset, call end_episodes() first. To store unrelated transitions, set "
        'the config\'s on_gap="close".'
    )


def nothing_to_draw_error(kept: int) -> EmptyBufferError:
    """The refusal of a draw from no steps, or from steps of which none has a probability."""
    if kept == 0:
        return EmptyBufferError("The buffer is empty. Add a step before you sample.")
    return EmptyBufferError("Every priority is 0. Set priority.epsilon above 0.")


def issued(storage: Storage, step_ids: Array) -> Array:
    """`step_ids`, of which some may be late, but none is one that no step has had."""
    numbers, envs = np.divmod(step_ids - 1, storage.config.num_envs)
    added = np.zeros(storage.config.num_envs, np.int64)
    for env in set(envs.tolist()):
        added[env] = storage.kept(env).stop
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
    return UnknownIdError(f"step_ids holds {id}, which is not a kept step.")


def no_episode_error(id: int) -> UnknownIdError:
    """The refusal of an episode that is not kept."""
    return UnknownIdError(f"id is {id}, but no kept step belongs to that episode.")
