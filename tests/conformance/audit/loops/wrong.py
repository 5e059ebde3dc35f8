"""Loops with one mistake each, grouped under the rules that fairly describe it."""

from dataclasses import replace
from functools import partial

import gymnasium as gym

from tests.conformance.audit.loops import buffers, envs, packing
from tests.conformance.audit.loops import faulty_buffers as faulty
from tests.conformance.audit.loops import variations as rare
from tests.conformance.audit.loops.acting import single, vectorised
from tests.conformance.audit.loops.envs import vector, wrapped
from tests.conformance.audit.loops.feeding import GAMMA, changed, late, n_step, only
from tests.conformance.audit.loops.loop import LIST, Loop, one
from tests.conformance.audit.loops.packing import as_dict, with_discount


def breaking(rules, **loops):
    due = {"statuses": frozenset({1}), "rules": frozenset(rules.split())}
    return {name: replace(loop, **due) for name, loop in loops.items()}


stores_resets = partial(vectorised, skip_resets=False)
ignores_final_obs = partial(vectorised, use_final_obs=False)
never_copies = partial(single, keep=lambda obs: obs)
any_end_is_done = changed(terminated=lambda step: step.done)
never_done = changed(terminated=lambda step: False)

WRONG = {
    **breaking(
        "COLLECT-no-reset-rows STORE-real-rows",
        reset_stored=Loop(vector(envs.cartpole), act=stores_resets),
        reset_stored_from_subprocesses=Loop(
            vector(envs.pendulum, processes=True), packing.as_columns, stores_resets
        ),
        reset_stored_on_frozen_lake=Loop(vector(envs.frozen_lake), as_dict, stores_resets),
    ),
    **breaking(
        "COLLECT-final-obs STORE-final-obs",
        final_obs_ignored=Loop(vector(envs.pendulum, "SameStep"), act=ignores_final_obs),
        final_image_ignored=Loop(vector(envs.chase, "SameStep"), as_dict, ignores_final_obs),
        final_obs_overwritten=Loop(envs.mountain_car, buffers=one(buffers.NextSlotBuffer)),
    ),
    **breaking(
        "COLLECT-obs STORE-aligned STORE-next-obs",
        window_mixes_envs=Loop(
            vector(envs.pendulum), with_discount, vectorised, buffers=one(buffers.NStepBuffer)
        ),
        sides_swapped=Loop(envs.cartpole, rare.with_sides_swapped),
        stale_obs_on_frozen_lake=Loop(envs.frozen_lake, act=partial(single, advance=False)),
        next_slot_of_another_env=Loop(
            vector(envs.cartpole), act=vectorised, buffers=one(buffers.NextSlotBuffer)
        ),
        obs_never_advanced=Loop(envs.cartpole, act=partial(single, advance=False)),
        obs_stale_after_reset=Loop(envs.pendulum, as_dict, partial(single, use_reset=False)),
    ),
    **breaking(
        "COLLECT-copies COLLECT-obs STORE-aligned STORE-next-obs",
        same_frame_on_taxi=Loop(envs.taxi, feed=changed(obs=lambda step: step.next_obs)),
        obs_aliases_next_obs=Loop(wrapped(envs.pendulum, envs.OneArray), act=never_copies),
        every_row_aliases_one_array=Loop(
            wrapped(envs.pendulum, envs.OneArray), packing.zipped, never_copies, buffers=LIST
        ),
    ),
    **breaking(
        "COLLECT-flags STORE-flags STORE-discount",
        own_time_limit_as_done=Loop(
            envs.pendulum, act=partial(single, horizon=12), feed=any_end_is_done
        ),
        time_limit_hidden_by_a_wrapper=Loop(
            wrapped(envs.pendulum, rare.OldInterface), act=rare.with_old_interface
        ),
        time_limit_in_one_matrix=Loop(envs.pendulum, rare.in_one_matrix, feed=any_end_is_done),
        time_limit_on_frozen_lake=Loop(envs.frozen_lake, feed=any_end_is_done),
        flag_of_previous_step=Loop(envs.cartpole, feed=late("terminated")),
        truncated_in_place_of_terminated=Loop(
            envs.short_cartpole, feed=changed(terminated=lambda step: step.truncated)
        ),
        time_limit_as_done=Loop(envs.pendulum, feed=any_end_is_done),
        time_limit_in_not_done=Loop(
            envs.short_cartpole, packing.with_not_done, feed=any_end_is_done
        ),
        time_limit_on_taxi=Loop(envs.taxi, with_discount, feed=any_end_is_done),
        time_limit_in_tensors=Loop(
            envs.mountain_car, packing.as_tensors, feed=any_end_is_done, needs="torch"
        ),
        termination_lost=Loop(envs.cartpole, as_dict, feed=never_done),
        termination_lost_without_reward=Loop(
            envs.frozen_lake, feed=changed(terminated=lambda step: step.reward > 0)
        ),
    ),
    **breaking(
        "COLLECT-action STORE-aligned",
        action_before_noise=Loop(envs.pendulum, act=rare.choosing(rare.before_noise)),
        action_before_exploring=Loop(envs.cartpole, act=rare.choosing(rare.before_exploring)),
        late_action_on_frozen_lake=Loop(envs.frozen_lake, feed=late("action")),
        action_of_previous_step=Loop(envs.pendulum, feed=late("action")),
        action_of_another_env=Loop(
            vector(envs.cartpole), packing.as_columns, partial(vectorised, swap="action")
        ),
    ),
    **breaking(
        "COLLECT-reward STORE-aligned",
        return_as_reward=Loop(envs.cartpole, feed=rare.running_total),
        scaled_reward_of_another_env=Loop(
            vector(envs.pendulum),
            act=partial(vectorised, swap="reward"),
            feed=changed(reward=lambda step: step.reward / 10),
        ),
        late_sparse_reward=Loop(envs.chase, feed=late("reward")),
        late_reward_on_taxi=Loop(envs.taxi, feed=late("reward")),
        reward_of_previous_step=Loop(envs.pendulum, as_dict, feed=late("reward")),
        reward_of_another_env=Loop(vector(envs.pendulum), act=partial(vectorised, swap="reward")),
    ),
    **breaking(
        "STORE-exact-values COLLECT-action",
        small_actions_cut=Loop(
            envs.pendulum,
            act=rare.choosing(rare.small),
            buffers=one(buffers.RingBuffer, action=int),
        ),
        actions_cut_to_integers=Loop(envs.pendulum, buffers=one(buffers.RingBuffer, action=int)),
    ),
    **breaking(
        "STORE-exact-values COLLECT-reward",
        small_rewards_cut=Loop(envs.chase, buffers=one(buffers.RingBuffer, reward=int)),
        rewards_cut_to_integers=Loop(envs.pendulum, buffers=one(buffers.RingBuffer, reward=int)),
    ),
    **breaking(
        "STORE-real-rows",
        unwritten_slots_on_taxi=Loop(envs.taxi, buffers=one(faulty.UnwrittenSlotsBuffer)),
        unwritten_slots=Loop(envs.cartpole, buffers=one(faulty.UnwrittenSlotsBuffer)),
        one_unwritten_slot=Loop(
            envs.pendulum, as_dict, buffers=one(faulty.WrapsEarlyBuffer, capacity=110)
        ),
    ),
    **breaking(
        "NSTEP-window NSTEP-next-obs NSTEP-reward",
        window_not_discounted=Loop(
            envs.pendulum, with_discount, buffers=one(rare.weighted([1, 1, 1]))
        ),
        window_discounted_backwards=Loop(
            envs.pendulum, buffers=one(rare.weighted([GAMMA**2, GAMMA, 1]))
        ),
        window_with_one_reward=Loop(envs.cartpole, buffers=one(rare.weighted([1]))),
        window_past_termination=Loop(envs.cartpole, feed=n_step(3, at_end="go on")),
        window_past_time_limit=Loop(
            envs.pendulum, with_discount, buffers=one(faulty.WindowPastTimeLimitBuffer)
        ),
        window_past_write_head=Loop(
            envs.pendulum, with_discount, buffers=one(faulty.WindowPastHeadBuffer, capacity=110)
        ),
    ),
    **breaking(
        "NSTEP-discount",
        short_window_with_full_discount=Loop(
            envs.pendulum, with_discount, buffers=one(faulty.FullDiscountBuffer)
        ),
    ),
    **breaking(
        "STACK-same-episode STACK-frames STACK-padding",
        stack_never_cleared=Loop(envs.cartpole, feed=rare.stacking(clears=False)),
        stack_mixes_envs=Loop(vector(envs.pendulum), act=vectorised, feed=rare.stacking()),
        stack_built_again_past_start=Loop(
            wrapped(envs.chase, gym.wrappers.FrameStackObservation, 4),
            buffers=one(rare.LastFramePastStartBuffer),
        ),
        stack_past_episode_start=Loop(envs.chase, buffers=one(faulty.StackPastStartBuffer)),
    ),
    **breaking(
        "STACK-eviction STACK-frames STACK-same-episode",
        stack_past_write_head=Loop(
            envs.pendulum, buffers=one(faulty.StackPastHeadBuffer, capacity=110)
        ),
    ),
    **breaking(
        "SEQUENCE-consecutive",
        sequence_past_unmarked_end=Loop(envs.pendulum, buffers=one(buffers.StreamBuffer)),
        sequence_mixes_envs=Loop(
            vector(envs.pendulum), act=vectorised, buffers=one(buffers.SequenceBuffer)
        ),
        sequence_past_write_head=Loop(
            envs.cartpole,
            packing.with_starts,
            buffers=one(faulty.SequencePastHeadBuffer, capacity=110),
        ),
    ),
    **breaking(
        "HER-same-episode",
        goal_of_any_episode=Loop(envs.reach, buffers=one(faulty.AnyEpisodeGoalBuffer)),
        goal_past_episode_end=Loop(envs.reach, as_dict, buffers=one(faulty.GoalPastEndBuffer)),
    ),
    **breaking(
        "HER-reward",
        reward_not_recomputed=Loop(envs.reach, buffers=one(faulty.StaleRewardBuffer)),
        reward_before_the_step=Loop(envs.reach, buffers=one(faulty.RewardBeforeStepBuffer)),
    ),
    **breaking(
        "SAMPLE-every-step COLLECT-every-step",
        first_steps_never_stored=Loop(envs.cartpole, feed=rare.without_first_steps),
        holes_never_stored=Loop(envs.frozen_lake, feed=only(lambda step: not step.terminated)),
        terminal_steps_never_stored=Loop(envs.cartpole, feed=only(lambda step: not step.done)),
        tail_never_flushed=Loop(envs.cartpole, with_discount, feed=n_step(4, at_end="drop")),
        last_env_never_stored=Loop(
            vector(envs.pendulum), act=vectorised, feed=only(lambda step: step.env < 3)
        ),
    ),
}
