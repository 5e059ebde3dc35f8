"""Envs whose observations say where they came from, and models that fill a buffer from them."""

import numpy as np
import pytest

sb3 = pytest.importorskip("stable_baselines3")

import gymnasium  # noqa: E402
import torch  # noqa: E402
from gymnasium import spaces  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv  # noqa: E402

from replayspec.integrations.sb3 import SB3Buffer, SB3HerBuffer  # noqa: E402
from replayspec.spec.tree import leaves, map_tree  # noqa: E402

torch.set_num_threads(1)
PLACE = spaces.Box(0, 1000, (3,))
IMAGE = spaces.Box(0, 255, (6, 5, 3), np.uint8)
GOALS = spaces.Dict(observation=PLACE, achieved_goal=PLACE, desired_goal=PLACE)


class Walk(gymnasium.Env):
    """Shows (name, episode, t) and pays t. Even episodes terminate, and odd ones are truncated."""

    def __init__(self, name=0, length=5, space=PLACE, action_space=None):
        self.name, self.length, self.episode = name, length, -1
        self.observation_space = space
        self.action_space = action_space or spaces.Discrete(2)

    def show(self, space):
        if isinstance(space, spaces.Dict):
            return {key: self.show(part) for key, part in space.items()}
        place = [self.name, self.episode, self.t]
        if isinstance(space, spaces.Discrete):
            return int(np.dot(place, [100, 10, 1]) % space.n)
        if space.shape == (3,):
            return np.array(place, space.dtype)
        return np.random.default_rng(place).integers(1, 200, space.shape).astype(space.dtype)

    def reset(self, *, seed=None, options=None):
        self.episode, self.t = self.episode + 1, 0
        return self.show(self.observation_space), {}

    def step(self, action):
        self.t += 1
        ends, odd = self.t == self.length, self.episode % 2 == 1
        return self.show(self.observation_space), self.t, ends and not odd, ends and odd, {}


class GoalWalk(Walk):
    """Its own goal is never reached. A reward is 10 less the steps between the two goals."""

    def __init__(self, name=0, length=5, space=GOALS, action_space=None):
        super().__init__(name, length, space, action_space)

    def show(self, space):
        obs = super().show(space)
        return {**obs, "desired_goal": np.float32([0, 0, 99])} if space is GOALS else obs

    def compute_reward(self, achieved, goal, infos):
        assert list(infos) == [{}] * len(goal)
        return 10 - np.abs(achieved - goal)[:, -1]

    def compute_terminated(self, achieved, goal, infos):
        return (achieved == goal).all(axis=1)


class Blind(BaseFeaturesExtractor):
    """Takes any space, even an image too small for SB3's convolutions."""

    def __init__(self, observation_space):
        super().__init__(observation_space, 1)

    def forward(self, obs):
        return sum(leaf.flatten(1).mean(1, keepdim=True) for _, leaf in leaves(obs))


def walks(*lengths, kind=Walk, **options):
    return DummyVecEnv([lambda p=pair: kind(*p, **options) for pair in enumerate(lengths or [5])])


def model_of(env, cls=SB3Buffer, options=None, algorithm=sb3.DQN, **settings):
    """A tiny model that only collects, unless `learning_starts` says otherwise."""
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    defaults = {"buffer_size": 200, "learning_starts": 10**6, "train_freq": 1, "seed": 0}
    return algorithm(
        policy,
        env,
        replay_buffer_class=cls,
        replay_buffer_kwargs=options,
        policy_kwargs={"features_extractor_class": Blind, "net_arch": [4]},
        device="cpu",
        **{**defaults, **settings},
    )


def her_model(*lengths, options=None, action_space=None, wrap=lambda env: env, **settings):
    env = wrap(walks(*lengths, kind=GoalWalk, action_space=action_space))
    return model_of(env, SB3HerBuffer, options, **settings)


def lengths_of(model):
    return [len(episode) for episode in model.replay_buffer.buffer.episodes()]


def drawn(model, count=2000):
    """A large batch as arrays, drawn as the model's learner draws."""
    batch = model.replay_buffer.sample(count, env=model.get_vec_normalize_env())
    return type(batch)(*(part if part is None else map_tree(np.asarray, part) for part in batch))


def distinct_rows(model, count=2000):
    """Every different row, with each field's dtype and shape, and the learner's discount."""
    batch = drawn(model, count)._asdict()
    discounts = batch.pop("discounts")
    batch["factor"] = (1 - batch["dones"]) * (model.gamma if discounts is None else discounts)
    columns = [column for _, column in sorted(leaves(batch), key=lambda pair: pair[0])]
    table = np.hstack([column.reshape(count, -1).astype(float) for column in columns])
    return [(c.dtype, c.shape[1:]) for c in columns], np.unique(table, axis=0)


def assert_same_rows(ours, theirs, tolerance=1e-5):
    (our_layout, our_rows), (their_layout, their_rows) = map(distinct_rows, (ours, theirs))
    assert our_layout == their_layout
    np.testing.assert_allclose(our_rows, their_rows, rtol=tolerance, atol=tolerance)
