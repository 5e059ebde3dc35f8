"""Fill a buffer from ALE's vector env with a recurrent policy, and draw sequences with burn-in."""

import numpy as np
import torch
import typer
from ale_py.vector_env import AtariVectorEnv
from torch import nn

from replayspec import Buffer, BufferConfig, Collector

ENVS, STATE, BURN_IN, LENGTH = 8, 64, 20, 40


class Agent(nn.Module):
    """A small recurrent Q-network. It is not trained here."""

    def __init__(self, actions):
        super().__init__()
        self.eyes = nn.Sequential(nn.Conv2d(4, 8, 12, stride=12), nn.ReLU(), nn.Flatten())
        self.memory, self.values = nn.GRUCell(8 * 7 * 7, STATE), nn.Linear(STATE, actions)

    def forward(self, stacks, state):
        return self.memory(self.eyes(stacks / 255), state)


def unroll(agent, batch):
    """The state before each step after the burn-in, recomputed from one stored state."""
    # Near an episode's start, a sequence begins with padding, which the mask marks.
    first = batch.mask.byte().argmax(1)
    state, states = batch.extras["state"][range(len(first)), first], []
    for t in range(BURN_IN + LENGTH):
        states.append(state)
        with torch.set_grad_enabled(t >= BURN_IN):  # The burn-in only warms the state up.
            state = torch.where(batch.mask[:, t, None], agent(batch.obs[:, t], state), state)
    return torch.stack(states[BURN_IN:], 1)


def main(game: str = "breakout", steps: int = 50_000):
    """Play STEPS steps, then check that sequences replay what the policy saw."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    generator = np.random.default_rng(0)
    env = AtariVectorEnv(game, num_envs=ENVS, num_threads=1)
    agent, state = Agent(env.single_action_space.n), torch.zeros(ENVS, STATE)
    config = BufferConfig.from_env(
        env,
        capacity=100_000,
        seed=0,
        stack={"size": 4},  # ALE stacks four frames itself. The buffer stores each once.
        extras={"state": {"shape": [STATE], "dtype": "float32"}},
    )
    buffer = Buffer(config)

    @torch.no_grad()
    def policy(obs):
        nonlocal state
        before = state * torch.from_numpy(~collector.episode_starts[:, None])
        state = agent(torch.from_numpy(obs), before)
        return agent.values(state).argmax(1).numpy(), {"state": before.numpy()}

    def explore(actions):
        return np.where(generator.random(ENVS) < 0.5, env.action_space.sample(), actions)

    with Collector(env, policy, buffer, exploration_noise=explore) as collector:
        collector.reset_env(seed=0)
        stats = collector.collect(n_step=steps)
    print(f"stored {len(buffer)} steps and {stats.n_episodes} whole episodes")

    batch = buffer.sample_sequences(32, LENGTH, burn_in=BURN_IN).map(torch.from_numpy)
    print(f"obs {tuple(batch.obs.shape)}, of which {batch.mask.float().mean():.0%} is real")
    # The network has not changed, so the recomputed states must be the stored ones.
    errors = (unroll(agent, batch) - batch.extras["state"][:, BURN_IN:])[batch.mask[:, BURN_IN:]]
    print(f"largest error of a recomputed state: {errors.abs().max().item():.1e}")


if __name__ == "__main__":
    typer.run(main)
