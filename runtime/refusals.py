"""The errors that both buffers raise from inside their storage, in the same words."""

from replayspec.spec.errors import EmptyBufferError, GapError, UnknownIdError


def gap_error(env: int) -> GapError:
    """The refusal of an observation that does not continue its episode."""
    return GapError(
        f"obs of env {env} differs from its previous next_obs, but that step did not end the "
        "episode. After a reset, call end_episodes() first. To store unrelated transitions, set "
        'the config\'s on_gap="close".'
    )


def no_chance_error() -> EmptyBufferError:
    """The refusal of a draw from steps of which none has a chance."""
    return EmptyBufferError("Every priority is 0. Set priority.epsilon above 0.")


def never_issued_error(step_id: int) -> UnknownIdError:
    """The refusal of a priority for an id that is not late, but wrong."""
    return UnknownIdError(
        f"step_ids holds {step_id}, which no step has had. Pass a batch's step_id, "
        "or step_id[:, burn_in] for sequences."
    )


def no_step_error(step_id: int) -> UnknownIdError:
    """The refusal of a step that is not kept."""
    return UnknownIdError(f"step_ids holds {step_id}, which is not a kept step.")


def no_episode_error(id: int) -> UnknownIdError:
    """The refusal of an episode that is not kept."""
    return UnknownIdError(f"id is {id}, but no kept step belongs to that episode.")
