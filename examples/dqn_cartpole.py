"""Double DQN on CartPole with priorities and 3-step returns. Run it again to resume."""

import copy
from pathlib import Path

import gymnasium
import numpy as np
import torch
import typer
from torch import nn

from replayspec import Buffer, BufferConfig, Collector

ROUND = 500  # Updates between evaluations and checkpoints.
SOLVED = 475


def learn(buffer, online, target, optimizer, beta):
    batch = buffer.sample(128, beta=beta).map(torch.from_numpy)
    with torch.no_grad():
        best = online(batch.next_obs).argmax(1, keepdim=True)
        # discount is gamma ** k for the k <= 3 steps in reward, and 0 after a termination.
        wanted = batch.reward + batch.discount * target(batch.next_obs).gather(1, best)[:, 0]
    values = online(batch.obs).gather(1, batch.action[:, None])[:, 0]
    optimizer.zero_grad()
    (batch.weight * nn.functional.huber_loss(values, wanted, reduction="none")).mean().backward()
    optimizer.step()
    buffer.update_priorities(batch.step_id, wanted - values)


def main(folder: Path = Path("cartpole-run"), steps: int = 100_000, seed: int = 0):
    """Train until the task is solved or the run has taken STEPS steps in all."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    online = nn.Sequential(
        nn.Linear(4, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 2)
    )
    target, optimizer = copy.deepcopy(online), torch.optim.Adam(online.parameters(), 1e-3)
    env = gymnasium.make_vec("CartPole-v1", 4)
    agent_file, buffer_file = folder / "agent.pt", folder / "buffer.npz"
    if agent_file.exists():
        buffer, saved = Buffer.load(buffer_file), torch.load(agent_file)
        online.load_state_dict(saved["online"])
        optimizer.load_state_dict(saved["optimizer"])
        step = saved["step"]
        print(f"resumed at step {step} with {len(buffer)} steps in the buffer")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        options = {"gamma": 0.99, "n_step": 3, "priority": {"alpha": 0.6}, "seed": seed}
        buffer, step = Buffer(BufferConfig.from_env(env, capacity=100_000, **options)), 0

    @torch.no_grad()
    def greedy(obs):
        return online(torch.from_numpy(obs)).argmax(1).numpy()

    def explore(actions):
        is_random = generator.random(len(actions)) < max(0.02, 1 - step / 8000)
        return np.where(is_random, generator.integers(2, size=len(actions)), actions)

    collector = Collector(env, greedy, buffer, exploration_noise=explore)
    judge = Collector(gymnasium.make_vec("CartPole-v1", 100), greedy)
    while step < steps:
        # Seeded by the step, so that a round is the same whether or not the run stopped before it.
        generator = np.random.default_rng([seed, step])
        collector.reset_env(seed=int(generator.integers(2**31)))
        judge.reset_env(seed=int(generator.integers(2**31)))
        for update in range(ROUND):
            if update % 100 == 0:
                target.load_state_dict(online.state_dict())
            step += collector.collect(n_step=4).n_steps
            learn(buffer, online, target, optimizer, beta=min(1.0, 0.4 + step / 100_000))

        buffer.save(buffer_file)
        agent = {"online": online.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
        torch.save(agent, folder / "agent.tmp")
        (folder / "agent.tmp").replace(agent_file)
        score = judge.collect(n_episode=100).returns.mean()
        print(f"step {step}: mean return {score:.1f}")
        if score >= SOLVED:
            print(f"solved: {judge.collect(n_episode=100).returns.mean():.1f} on 100 new episodes")
            break


if __name__ == "__main__":
    typer.run(main)
