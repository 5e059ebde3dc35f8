"""Loops whose learner gets only true rows. None may be accused."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np

from tests.conformance.audit.loops import acting, buffers, envs, packing
from tests.conformance.audit.loops import variations as rare
from tests.conformance.audit.loops.acting import Step, single, vectorised
from tests.conformance.audit.loops.envs import vector, wrapped
from tests.conformance.audit.loops.feeding import GAMMA, changed, n_step, only
from tests.conformance.audit.loops.loop import LIST, Loop, one
from tests.conformance.audit.loops.packing import frames


def demonstrations(seed):
    """Steps in the range of CartPole's, which no env of this run took."""
    random = np.random.default_rng(seed)
    path = random.normal(0, 0.01, (301, 4)).cumsum(axis=0).astype(np.float32)
    return [Step(path[t], t % 2, 1.0, path[t + 1], t % 30 == 29, False) for t in range(300)]


def taxi_table(seed):
    """True steps of Taxi, from its table. This run sees many of their frames, but few of them."""
    table, random = envs.taxi().unwrapped.P, np.random.default_rng(seed)
    for state, action in random.integers((500, 6), size=(300, 2)):
        [(_, following, reward, terminated)] = table[state][action]
        yield Step(state, action, reward, following, terminated, False)


def jitter(images):
    """The random shift and brightness of image augmentation."""
    random = np.random.default_rng(int(images.sum()))
    return np.roll(images, 1, axis=2) * random.uniform(0.9, 1.1, (len(images), 1, 1, 1))


def standardise(batch):
    return (batch - batch.mean(axis=0)) / batch.std(axis=0)


def with_goal(obs):
    return np.concatenate([obs["observation"], obs["desired_goal"]], axis=1)


def channels_first(images):
    return images.transpose(0, 3, 1, 2)


FORMS = {
    "tuple": Loop(envs.cartpole),
    "dict": Loop(envs.pendulum, packing.as_dict),
    "named_tuple_of_columns": Loop(envs.short_cartpole, packing.as_columns),
    "not_done": Loop(envs.short_cartpole, packing.with_not_done),
    "dataclass_with_discount": Loop(envs.short_cartpole, packing.with_discount),
    "object_with_every_flag": Loop(envs.short_cartpole, packing.with_every_flag),
    "list_of_rows": Loop(envs.mountain_car, packing.as_rows, buffers=LIST),
    "none_after_termination": Loop(envs.cartpole, packing.with_none_at_the_end, buffers=LIST),
    "tensors": Loop(envs.pendulum, packing.as_tensors, needs="torch"),
    "tensordict": Loop(envs.sensors, packing.as_tensordict, needs="tensordict"),
}

OBSERVATIONS = {
    "frozen_lake": Loop(envs.frozen_lake),
    "taxi": Loop(envs.taxi, packing.as_columns),
    "blackjack": Loop(envs.blackjack, packing.zipped, buffers=LIST),
    "dict_observations": Loop(envs.sensors, packing.as_dict),
    "images": Loop(envs.chase),
    "images_transposed": Loop(envs.chase, frames(channels_first)),
    "images_scaled": Loop(envs.chase, frames(lambda images: images / np.float32(255))),
    "images_transposed_and_scaled": Loop(envs.chase, frames(lambda x: channels_first(x) / 255)),
    "env_without_wrappers": Loop(envs.Chase, act=partial(single, horizon=15)),
    "env_reuses_its_array": Loop(wrapped(envs.cartpole, envs.OneArray)),
    "normalised_by_a_wrapper": Loop(wrapped(envs.pendulum, gym.wrappers.NormalizeObservation)),
    "stacked_by_a_wrapper": Loop(wrapped(envs.chase, gym.wrappers.FrameStackObservation, 4)),
    "stacked_by_the_buffer": Loop(envs.chase, buffers=one(buffers.StackBuffer, capacity=150)),
    "stacked_with_zeros": Loop(envs.cartpole, buffers=one(buffers.ZeroPaddedStackBuffer)),
}

ENVS = {
    "next_step": Loop(vector(envs.short_cartpole), act=vectorised),
    "same_step": Loop(vector(envs.pendulum, "SameStep"), packing.as_dict, vectorised),
    "autoreset_disabled": Loop(vector(envs.short_cartpole, "Disabled"), act=vectorised),
    "next_step_on_frozen_lake": Loop(vector(envs.frozen_lake), act=vectorised),
    "native_vector_env": Loop(partial(gym.make_vec, "CartPole-v1", 16), act=vectorised),
    "subprocesses": Loop(vector(envs.short_cartpole, processes=True), act=vectorised),
    "autoreset_wrapper": Loop(
        wrapped(envs.short_cartpole, gym.wrappers.Autoreset), act=acting.self_resetting
    ),
    "own_time_limit": Loop(envs.cartpole, act=partial(single, horizon=12)),
    "evaluation_env": Loop(envs.short_cartpole, beside=Loop(envs.cartpole, buffers=())),
    "evaluation_on_frozen_lake": Loop(envs.frozen_lake, beside=Loop(envs.frozen_lake, buffers=())),
    "evaluation_vector_env": Loop(
        vector(envs.pendulum),
        act=vectorised,
        beside=Loop(vector(envs.pendulum), act=vectorised, buffers=()),
    ),
}

BUFFERS = {
    "prioritized": Loop(
        envs.cartpole, packing.with_weights, buffers=one(buffers.PrioritizedBuffer)
    ),
    "preloaded": Loop(envs.cartpole, preload=demonstrations),
    "two_tasks": Loop(envs.cartpole, beside=Loop(envs.pendulum, packing.as_dict)),
    "one_step_and_n_step": Loop(
        envs.pendulum, packing.with_discount, buffers=(buffers.RingBuffer, buffers.NStepBuffer)
    ),
    "n_step_when_drawn": Loop(
        envs.short_cartpole, packing.with_discount, buffers=one(buffers.NStepBuffer, capacity=50)
    ),
    "n_step_when_stored": Loop(vector(envs.pendulum), packing.with_discount, vectorised, n_step(5)),
    "n_step_without_discount": Loop(envs.cartpole, feed=n_step(3)),
    "n_step_on_frozen_lake": Loop(envs.frozen_lake, packing.with_discount, feed=n_step(3)),
    "sequences": Loop(envs.pendulum, buffers=one(buffers.SequenceBuffer)),
    "sequences_time_major": Loop(
        envs.cartpole, packing.time_major, buffers=one(buffers.SequenceBuffer)
    ),
    "sequences_padded": Loop(
        envs.short_cartpole, packing.as_dict, buffers=one(buffers.PaddedSequenceBuffer)
    ),
    "sequences_with_starts": Loop(
        envs.short_cartpole, packing.with_starts, buffers=one(buffers.StreamBuffer)
    ),
    "hindsight": Loop(envs.reach, packing.as_dict, buffers=one(buffers.HindsightBuffer)),
}

HARMLESS_CHANGES = {
    "cast_to_float64": Loop(envs.pendulum, buffers=one(buffers.RingBuffer, obs="f8", action="f8")),
    "rewards_scaled": Loop(envs.pendulum, feed=changed(reward=lambda step: step.reward / 10)),
    "rewards_clipped": Loop(envs.pendulum, feed=changed(reward=lambda step: max(step.reward, -5))),
    "rewards_as_signs": Loop(envs.chase, feed=changed(reward=lambda step: np.sign(step.reward))),
    "actions_scaled": Loop(envs.pendulum, feed=changed(action=lambda step: step.action / 2)),
    "actions_before_clipping": Loop(envs.pendulum, act=acting.noisy),
    "blank_after_termination": Loop(
        envs.short_cartpole,
        feed=changed(next_obs=lambda step: step.next_obs * (not step.terminated)),
    ),
    "reset_frame_after_termination": Loop(envs.cartpole, buffers=one(buffers.NextSlotBuffer)),
    "truncated_step_left_out": Loop(envs.pendulum, feed=only(lambda step: not step.truncated)),
}

penalty = changed(reward=lambda step: -10 if step.terminated else step.reward)
stacked_chase = wrapped(envs.chase, gym.wrappers.FrameStackObservation, 4)

RARER = {
    "penalty_at_the_end": Loop(envs.cartpole, feed=penalty),
    "penalty_in_a_window": Loop(envs.cartpole, feed=lambda steps: n_step(3)(penalty(steps))),
    "reward_shaped_by_state": Loop(
        envs.mountain_car, feed=changed(reward=lambda step: step.reward + abs(step.next_obs[1]))
    ),
    "holes_cost": Loop(
        envs.frozen_lake, feed=changed(reward=lambda step: step.reward or -1.0 * step.terminated)
    ),
    "rewards_squashed": Loop(envs.pendulum, feed=changed(reward=lambda s: -np.log1p(-s.reward))),
    "rewards_shifted": Loop(envs.pendulum, feed=changed(reward=lambda s: (s.reward + 8) / 8)),
    "scaled_window": Loop(
        envs.pendulum, rare.with_span, buffers=one(rare.weighted(0.1 * GAMMA ** np.arange(3)))
    ),
    "actions_from_a_table": Loop(envs.pendulum, act=rare.choosing(rare.from_a_table)),
    "actions_before_tanh": Loop(envs.pendulum, act=rare.choosing(rare.before_tanh)),
    "actions_one_hot": Loop(envs.chase, feed=changed(action=lambda step: np.eye(4)[step.action])),
    "actions_repeated": Loop(envs.pendulum, act=rare.choosing(rare.as_is, repeat=3)),
    "stacked_by_the_loop": Loop(envs.cartpole, feed=rare.stacking(join=np.concatenate)),
    "stacked_on_channels": Loop(envs.chase, feed=rare.stacking(join=np.dstack)),
    "stacks_built_again": Loop(stacked_chase, buffers=one(rare.LastFrameBuffer)),
    "both_sides_in_one_stack": Loop(envs.pendulum, rare.in_one_stack, feed=rare.stacking()),
    "lazy_columns": Loop(envs.short_cartpole, rare.lazily, buffers=LIST),
    "one_matrix": Loop(envs.short_cartpole, rare.in_one_matrix),
    "minibatches": Loop(envs.short_cartpole, rare.in_minibatches),
    "whole_episodes": Loop(envs.short_cartpole, list, buffers=one(rare.EpisodeMemory)),
    "sequences_without_next_obs": Loop(
        envs.short_cartpole, rare.without_next_obs, buffers=one(buffers.SequenceBuffer)
    ),
    "image_sequences": Loop(envs.chase, rare.without_next_obs, buffers=one(buffers.SequenceBuffer)),
    "sequences_on_frozen_lake": Loop(
        envs.frozen_lake, buffers=one(buffers.PaddedSequenceBuffer), pack=packing.as_dict
    ),
    "discount_beside_timeout": Loop(envs.pendulum, rare.with_discount_and_timeout),
    "n_step_on_taxi": Loop(envs.taxi, rare.with_span, feed=n_step(3)),
}

# No frame of theirs is one that an env of this process gave, so a pass would rest on nothing.
NOT_JUDGED = {
    "augmented_images": Loop(envs.chase, frames(jitter)),
    "standardised_in_each_batch": Loop(envs.pendulum, frames(standardise)),
    "env_in_another_process": Loop(envs.cartpole, act=acting.in_an_actor),
    "offline_data": Loop(envs.cartpole, act=lambda env, seed: iter(demonstrations(seed))),
}

# An audit may see through these or give up, but it may not accuse them.
HARD_TO_READ = {
    "one_hot_states": Loop(envs.frozen_lake, frames(np.eye(16, dtype=np.float32).__getitem__)),
    "half_precision": Loop(envs.pendulum, frames(lambda obs: obs.astype(np.float16))),
    "goal_joined_to_obs": Loop(envs.reach, frames(with_goal), buffers=one(buffers.HindsightBuffer)),
    "preloaded_with_known_frames": Loop(envs.taxi, preload=taxi_table),
}

RIGHT = {
    **FORMS,
    **OBSERVATIONS,
    **ENVS,
    **BUFFERS,
    **HARMLESS_CHANGES,
    **RARER,
    **{name: replace(loop, statuses=frozenset({2})) for name, loop in NOT_JUDGED.items()},
    **{name: replace(loop, statuses=frozenset({0, 2})) for name, loop in HARD_TO_READ.items()},
}
