"""SAC on Pendulum in Stable-Baselines3, once with its own buffer and once with ours."""

import numpy as np
import torch
import typer
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from replayspec.integrations.sb3 import SB3Buffer


def mean_return(buffer_class, steps, seed):
    model = SAC(
        "MlpPolicy",
        "Pendulum-v1",
        replay_buffer_class=buffer_class,  # The only difference. None is SB3's own.
        learning_rate=3e-3,
        gamma=0.98,
        tau=0.02,
        batch_size=128,
        policy_kwargs={"net_arch": [64, 64]},
        seed=seed,
        device="cpu",
    )
    model.learn(steps)
    # Every model meets the same 50 starting states.
    return evaluate_policy(model, make_vec_env("Pendulum-v1", 50, seed=1000), 50)[0]


def main(steps: int = 7000, seeds: int = 3):
    """Train with each buffer and each seed."""
    torch.set_num_threads(1)
    for name, buffer_class in (("replayspec", SB3Buffer), ("SB3", None)):
        scores = [mean_return(buffer_class, steps, seed) for seed in range(seeds)]
        print(f"{name}: mean return {np.mean(scores):.1f}, by seed {np.round(scores, 1).tolist()}")


if __name__ == "__main__":
    typer.run(main)
