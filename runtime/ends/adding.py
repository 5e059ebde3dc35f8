"""`add`, from the caller's arguments to a storage's verdict on them."""

import numpy as np

from replayspec.runtime import end_verdicts as verdicts
from replayspec.runtime.ends import doubts, messages, stacks
from replayspec.runtime.storage import Storage
from replayspec.runtime.validation import Steps, checked_envs, checked_steps, checked_tree
from replayspec.spec.config import BufferConfig
from replayspec.spec.errors import InputError
from replayspec.spec.tree import Array, same_bytes, take


def checked(config: BufferConfig, given: Steps) -> tuple[Steps, bool]:
    """The arguments of `add`, and whether their observations are stacks in place of frames."""
    try:
        return checked_steps(config, given), False
    except InputError as error:
        if config.stack is None:
            raise
        layout, rows = stacks.layout(config, config.obs), len(checked_envs(config, given.envs))
        try:
            checked_tree("obs", given.obs, layout, rows, bare=True)
        except InputError:
            raise error from None
    return checked_steps(config.model_copy(update={"obs": layout}), given), True


def add(storage: Storage, steps: Steps, all_envs: bool, has_stacks: bool) -> None:
    """Keep the real ones of these checked rows, or raise and keep none."""
    config, sliding = storage.config, None
    if has_stacks:
        steps, sliding = _as_frames(storage, steps, all_envs)
    objection = storage.add(steps, all_envs, sliding, doubts=True)
    is_doubt = objection and objection.verdict >= verdicts.RESET_ROWS
    if objection and is_doubt and not doubts.upheld(storage, *objection):
        objection = storage.add(steps, all_envs, sliding, doubts=False)
    if objection:
        raise messages.refusal(config, *objection)


def _as_frames(storage: Storage, steps: Steps, all_envs: bool) -> tuple[Steps, Array]:
    """The steps with their newest frames, and which can only be steps, if the stacks fit."""
    config = storage.config
    assert config.stack
    before, after = (stacks.stacked_fields(config, each) for each in (steps.obs, steps.next_obs))
    moved_on, padded = stacks.moved_on(before, after), stacks.padded(after, config.stack.pad)
    obs, next_obs = (stacks.newest(config, each) for each in (steps.obs, steps.next_obs))

    # No target reads the older frames of a terminated step's final stack.
    for index in np.flatnonzero(~moved_on & ~steps.terminated):
        env = int(steps.envs[index])
        expects_reset = all_envs and config.autoreset == "next_step"
        final_obs = storage.env_state(env).final_obs if expects_reset else None
        if not (
            padded[index] and final_obs is not None and same_bytes(take(obs, index), final_obs)
        ):
            raise messages.stack_refusal(config, env, is_padded=padded[index])
    if len(storage) == 0:
        other = "zeros" if config.stack.pad == "repeat" else "repeat"
        unlike = stacks.padded(before, other) & ~stacks.padded(before, config.stack.pad)
        for env in steps.envs[unlike].tolist():
            if storage.kept(env).stop == 0:
                raise messages.padding_refusal(env, other)
    return steps._replace(obs=obs, next_obs=next_obs), moved_on & ~padded
