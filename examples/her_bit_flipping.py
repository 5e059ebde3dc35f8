"""DQN flips bits to match a goal. The reward is so sparse that it learns only with hindsight."""

import copy

import gymnasium
import numpy as np
import torch
import typer
from torch import nn

from replayspec import Buffer, BufferConfig, Collector


def reached(achieved, goal):
    return (achieved == goal).all(axis=-1)


def reward(achieved, goal):
    return reached(achieved, goal) - 1.0


class BitFlipping(gymnasium.Env):
    """An action flips one bit. An episode has as many steps as there are bits."""

    def __init__(self, bits):
        row = gymnasium.spaces.MultiBinary(bits)
        self.observation_space = gymnasium.spaces.Dict(achieved_goal=row, desired_goal=row)
        self.action_space = gymnasium.spaces.Discrete(bits)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(2, size=(2, self.action_space.n), dtype="i1")
        self.t = 0
        return {"achieved_goal": self.bits.copy(), "desired_goal": self.goal}, {}

    def step(self, action):
        self.bits[action] ^= 1
        self.t += 1
        obs = {"achieved_goal": self.bits.copy(), "desired_goal": self.goal}
        pair = self.bits, self.goal
        return obs, reward(*pair), reached(*pair), self.t == len(self.bits), {}


def values(network, obs):
    both = np.concatenate([obs["achieved_goal"], obs["desired_goal"]], axis=1)
    return network(torch.from_numpy(both) * 2.0 - 1)


def main(bits: int = 20, hindsight: bool = True, cycles: int = 200, seed: int = 0):
    """Each cycle takes 320 env steps and makes 40 updates."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    generator = np.random.default_rng(seed)
    online = nn.Sequential(nn.Linear(2 * bits, 256), nn.ReLU(), nn.Linear(256, bits))
    target, optimizer = copy.deepcopy(online), torch.optim.Adam(online.parameters(), 1e-3)

    env, test_env = (
        gymnasium.vector.SyncVectorEnv([lambda: BitFlipping(bits)] * 16) for _ in range(2)
    )
    config = BufferConfig.from_env(env, capacity=200_000, gamma=0.9, seed=seed)
    if hindsight:
        config = config.replace(hindsight={"strategy": "future", "probability": 0.8})
        buffer = Buffer(config, compute_reward=reward, compute_terminated=reached)
    else:
        buffer = Buffer(config)

    @torch.no_grad()
    def greedy(obs):
        return values(online, obs).argmax(1).numpy()

    def explore(actions):
        is_random = generator.random(len(actions)) < 0.2
        return np.where(is_random, generator.integers(bits, size=len(actions)), actions)

    collector = Collector(env, greedy, buffer, exploration_noise=explore)
    judge = Collector(test_env, greedy)
    collector.reset_env(seed=seed)
    judge.reset_env(seed=seed + 1000)
    for cycle in range(1, cycles + 1):
        collector.collect(n_step=320)
        for _ in range(40):
            batch = buffer.sample(128)
            with torch.no_grad():
                best = values(online, batch.next_obs).argmax(1)
                ahead = values(target, batch.next_obs)[range(128), best].clamp(max=0).numpy()
            wanted = torch.from_numpy(batch.reward + batch.discount * ahead)
            taken = values(online, batch.obs)[range(128), batch.action]
            optimizer.zero_grad()
            nn.functional.mse_loss(taken, wanted).backward()
            optimizer.step()
        target.load_state_dict(online.state_dict())
        if cycle % 50 == 0 or cycle == cycles:
            stats = judge.collect(n_episode=400)
            # Every step costs 1, except the one that reaches the goal.
            print(f"cycle {cycle}: success {np.mean(stats.returns > -stats.lengths):.1%}")


if __name__ == "__main__":
    typer.run(main)
