"""Small envs with images, dict observations and goals, and short ways to make the others."""

from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete


class Chase(gym.Env):
    """A red dot looks for a green one. The walls stop it, so frames repeat."""

    observation_space = Box(0, 255, (10, 12, 3), np.uint8)
    moves = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])

    def __init__(self):
        self.action_space = Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prey = self.np_random.integers(2, 8, 2)
        self.hunter = self.prey + 2 * self.np_random.choice(self.moves)
        return self.observe(), {}

    def step(self, action):
        self.hunter = np.clip(self.hunter + self.moves[action], 0, (9, 11))
        caught = bool((self.hunter == self.prey).all())
        return self.observe(), 1.0 if caught else -0.1, caught, False, {}

    def observe(self):
        image = np.full((10, 12, 3), 17, np.uint8)
        image[*self.hunter, 0], image[*self.prey, 1] = 255, 200
        return image


class Sensors(Chase):
    """The same game, seen through a camera, a position and a switch."""

    observation_space = Dict(
        camera=Chase.observation_space, position=Box(0, 1, (2,)), above=Discrete(2)
    )

    def observe(self):
        position, above = (self.hunter / 12).astype(np.float32), self.hunter[0] < self.prey[0]
        return {"camera": super().observe(), "position": position, "above": int(above)}


class Reach(gym.Env):
    """A point moves towards a goal in the plane, with Gymnasium-Robotics' interface."""

    observation_space = Dict(
        observation=Box(-9, 9, (4,)), achieved_goal=Box(-9, 9, (2,)), desired_goal=Box(-9, 9, (2,))
    )

    def __init__(self):
        self.action_space = Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-1, 1, (2, 2)).astype(np.float32)
        return self.observe(np.zeros(2, np.float32)), {}

    def step(self, action):
        self.position = self.position + action / 4
        reward = float(self.compute_reward(self.position, self.goal, {}))
        return self.observe(action / 4), reward, False, False, {}

    def observe(self, speed):
        return {
            "observation": np.concatenate([self.position, speed]),
            "achieved_goal": self.position.copy(),
            "desired_goal": self.goal.copy(),
        }

    @staticmethod
    def compute_reward(achieved_goal, desired_goal, info):
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.25) - 1.0


class OneArray(gym.ObservationWrapper):
    """Writes every observation into the same array, as simulators in C do."""

    def __init__(self, env):
        super().__init__(env)
        self.array = np.zeros(env.observation_space.shape, env.observation_space.dtype)

    def observation(self, observation):
        self.array[...] = observation
        return self.array


def wrapped(make, wrapper, *arguments):
    return lambda: wrapper(make(), *arguments)


def vector(make, mode="NextStep", processes=False):
    kind = "AsyncVectorEnv" if processes else "SyncVectorEnv"
    count = 2 if processes else 4
    return lambda: getattr(gym.vector, kind)([make] * count, autoreset_mode=mode)


# Short time limits make ends common. With random actions, Pendulum, MountainCar and Taxi end by
# their limit, `cartpole` and Blackjack terminate, and the others but for `reach` do both.
cartpole = partial(gym.make, "CartPole-v1")
short_cartpole = partial(cartpole, max_episode_steps=20)
pendulum = partial(gym.make, "Pendulum-v1", max_episode_steps=25)
mountain_car = partial(gym.make, "MountainCar-v0", max_episode_steps=40)
frozen_lake = partial(gym.make, "FrozenLake-v1", max_episode_steps=10)
taxi = partial(gym.make, "Taxi", max_episode_steps=30)
blackjack = partial(gym.make, "Blackjack-v1")
chase = wrapped(Chase, gym.wrappers.TimeLimit, 15)
sensors = wrapped(Sensors, gym.wrappers.TimeLimit, 15)
reach = wrapped(Reach, gym.wrappers.TimeLimit, 20)
