"""At a time limit, an episode's last n steps get no row."""

import numpy as np
from dopamine.jax.replay_memory import accumulator, elements, replay_buffer, samplers

buffer = replay_buffer.ReplayBuffer(
    accumulator.TransitionAccumulator(stack_size=1, update_horizon=3, gamma=0.99),
    samplers.UniformSamplingDistribution(seed=0),
    batch_size=256,
    max_capacity=100,
)
for frame in range(1, 7):  # As the agents' `step` and `end_episode(terminal=False)` do.
    buffer.add(elements.TransitionElement(np.array(frame), 0, 0.0, False, episode_end=frame == 6))

drawn = np.unique(buffer.sample().state).tolist()
print("of the steps from 1 to 6, these are drawn:", drawn)
assert drawn == [1, 2, 3]
