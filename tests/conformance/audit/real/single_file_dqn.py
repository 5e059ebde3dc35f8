"""Linear DQN in one file, written for Gymnasium 0.29.

There a vector env resets within the step that ends an episode. Since 1.0 it resets in the next
step, and has no `final_observation`. The script still runs, and stores each reset as a step.
"""

import gymnasium as gym
import numpy as np


class ReplayBuffer:
    def __init__(self, size, num_envs, shape):
        self.observations = np.zeros((size, num_envs, *shape), np.float32)
        self.next_observations = np.zeros_like(self.observations)
        self.actions = np.zeros((size, num_envs), np.int64)
        self.rewards, self.dones = np.zeros((2, size, num_envs), np.float32)
        self.size, self.num_envs, self.count = size, num_envs, 0

    def columns(self):
        return self.observations, self.next_observations, self.actions, self.rewards, self.dones

    def add(self, *values):
        for column, value in zip(self.columns(), values, strict=True):
            column[self.count % self.size] = value
        self.count += 1

    def sample(self, batch_size):
        slots = np.random.randint(min(self.count, self.size), size=batch_size)
        envs = np.random.randint(self.num_envs, size=batch_size)
        return tuple(column[slots, envs] for column in self.columns())


def make_env():
    return gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1", max_episode_steps=30))


if __name__ == "__main__":
    np.random.seed(0)
    envs = gym.vector.SyncVectorEnv([make_env] * 4)
    envs.action_space.seed(0)
    rb = ReplayBuffer(250, envs.num_envs, envs.single_observation_space.shape)
    weights = np.zeros((4, 2))

    obs, _ = envs.reset(seed=0)
    for global_step in range(600):
        explore = np.random.random() < 0.7
        actions = envs.action_space.sample() if explore else (obs @ weights).argmax(axis=1)
        next_obs, rewards, terminations, truncations, infos = envs.step(actions)

        real_next_obs = next_obs.copy()
        for index, final in enumerate(infos.get("final_observation", ())):
            if final is not None:
                real_next_obs[index] = final
        rb.add(obs, real_next_obs, actions, rewards, terminations)
        obs = next_obs

        if global_step > 25 and global_step % 2 == 0:
            s, s2, a, r, d = rb.sample(64)
            error = r + 0.99 * (1 - d) * (s2 @ weights).max(axis=1) - (s @ weights)[range(64), a]
            weights += 1e-3 * s.T @ (np.eye(2)[a] * error[:, None])
    envs.close()
    print("finished on Gymnasium", gym.__version__)
