"""At a termination, a stacked buffer stores a row again and again, with its frames blanked."""

import numpy as np
from dopamine.jax.replay_memory import accumulator, elements, replay_buffer, samplers

stacks = accumulator.TransitionAccumulator(stack_size=4, update_horizon=1, gamma=0.99)
sampler = samplers.UniformSamplingDistribution(seed=0)
buffer = replay_buffer.ReplayBuffer(stacks, sampler, batch_size=256, max_capacity=100)
for frame in range(1, 8):  # As the agents' `step` and `end_episode` do.
    is_last = frame == 7
    buffer.add(elements.TransitionElement(np.array(frame), 0, 0.0, is_last, episode_end=is_last))

batch = buffer.sample()
seen = np.unique(batch.state[batch.is_terminal], axis=0).tolist()
print("at frame 6 the agent saw [3, 4, 5, 6], and the terminal rows have", seen)
assert seen == [[0, 0, 0, 6], [0, 0, 5, 6], [0, 4, 5, 6], [3, 4, 5, 6]]
