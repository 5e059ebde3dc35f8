"""A terminal step gets no row, and the row before it is marked terminal without its reward."""

import numpy as np
from dopamine.jax.replay_memory import accumulator, elements, replay_buffer, samplers

buffer = replay_buffer.ReplayBuffer(
    accumulator.TransitionAccumulator(stack_size=1, update_horizon=1, gamma=0.99),
    samplers.UniformSamplingDistribution(seed=0),
    batch_size=256,
    max_capacity=100,
)
# The agents' `step` stores each observation with the action taken there and the reward for it.
buffer.add(elements.TransitionElement(np.array(1), 0, 0.0, False))
buffer.add(elements.TransitionElement(np.array(2), 0, 0.0, False))
# Their `end_episode` does the same for the last action, which here wins the game.
buffer.add(elements.TransitionElement(np.array(3), 0, 1.0, True, episode_end=True))

batch = buffer.sample()
rows = np.unique(np.c_[batch.state, batch.reward, batch.is_terminal], axis=0).tolist()
print("the step from 3 pays 1 and terminates. The rows of [obs, reward, terminal] are", rows)
assert rows == [[1, 0, 0], [2, 0, 1]]
