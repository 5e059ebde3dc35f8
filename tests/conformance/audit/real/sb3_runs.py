"""Short runs of Stable-Baselines3: `python sb3_runs.py NAME`. Each prints a hash of its weights."""

import hashlib
import sys

import gymnasium as gym
from stable_baselines3 import DQN, SAC, HerReplayBuffer
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

SMALL = {"buffer_size": 1000, "train_freq": 8, "policy_kwargs": {"net_arch": [16]}, "seed": 0}


def dqn():
    return DQN("MlpPolicy", "CartPole-v1", **SMALL).learn(2000)


def sac_n_step():
    return SAC("MlpPolicy", "Pendulum-v1", n_steps=3, **SMALL).learn(1200)


def sac_her():
    env = BitFlippingEnv(n_bits=10, continuous=True, max_steps=10)
    return SAC("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, **SMALL).learn(600)


def dqn_atari():
    import ale_py

    gym.register_envs(ale_py)
    env = VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", n_envs=2, seed=0), n_stack=4)
    return DQN("CnnPolicy", env, **SMALL).learn(800)


def vec_normalize():
    env = VecNormalize(make_vec_env("Pendulum-v1", n_envs=2, seed=0))
    return SAC("MlpPolicy", env, **SMALL).learn(1200)


def normalised_rewards():
    env = VecNormalize(make_vec_env("CartPole-v1", n_envs=2, seed=0), norm_obs=False)
    return DQN("MlpPolicy", env, **SMALL).learn(2000)


def optimize_memory_usage():
    # Stable-Baselines3 refuses the first option without the second.
    options = {
        "optimize_memory_usage": True,
        "replay_buffer_kwargs": {"handle_timeout_termination": False},
    }
    return SAC("MlpPolicy", "Pendulum-v1", **options, **SMALL).learn(1200)


if __name__ == "__main__":
    model = globals()[sys.argv[1]]()
    weights = model.policy.parameters_to_vector()
    print("finished with weights", hashlib.sha256(weights.tobytes()).hexdigest())
