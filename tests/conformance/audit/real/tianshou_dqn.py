"""DQN on CartPole with tianshou's procedural API, and test envs beside the training ones."""

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

np.random.seed(0)
torch.manual_seed(0)
training_envs = DummyVectorEnv([lambda: gym.make("CartPole-v1")] * 4)
test_envs = DummyVectorEnv([lambda: gym.make("CartPole-v1")] * 2)
training_envs.seed(0)
test_envs.seed(10)

policy = DiscreteQLearningPolicy(
    model=Net(state_shape=4, action_shape=2, hidden_sizes=[16]),
    action_space=training_envs.action_space[0],
    eps_training=0.3,
)
algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), n_step_return_horizon=3)
buffer = VectorReplayBuffer(1000, 4)
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, training_envs, buffer, exploration_noise=True),
        test_collector=Collector(algorithm, test_envs),
        max_epochs=2,
        epoch_num_steps=800,
        collection_step_num_env_steps=20,
        test_step_num_episodes=4,
        batch_size=64,
        update_step_num_gradient_steps_per_sample=0.1,
        show_progress=False,
    )
)
print("finished")
