"""DQN on CartPole with skrl's agent, memory and trainer."""

import gymnasium as gym
from skrl.agents.torch.dqn import DQN, DQN_CFG
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, Model
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed
from torch import nn


class QNetwork(DeterministicMixin, Model):
    def __init__(self, **spaces):
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self.net = nn.Linear(self.num_observations, self.num_actions)

    def compute(self, inputs, role):
        return self.net(inputs["observations"]), {}


set_seed(0)
env = wrap_env(gym.make("CartPole-v1"))
spaces = {"observation_space": env.observation_space, "action_space": env.action_space}

cfg = DQN_CFG(learning_starts=100, update_interval=8, exploration_scheduler=lambda *_: 0.5)
cfg.experiment.write_interval = cfg.experiment.checkpoint_interval = 0
agent = DQN(
    models={"q_network": QNetwork(**spaces), "target_q_network": QNetwork(**spaces)},
    memory=RandomMemory(memory_size=1000, num_envs=env.num_envs),
    cfg=cfg,
    **spaces,
)
settings = {"timesteps": 1500, "headless": True, "disable_progressbar": True}
SequentialTrainer(env=env, agents=agent, cfg=settings).train()
print("finished")
