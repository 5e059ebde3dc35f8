"""After clear, an episode that goes on is padded as if it had just begun."""

import numpy as np
from dopamine.jax.replay_memory import accumulator, elements, replay_buffer, samplers

stacks = accumulator.TransitionAccumulator(stack_size=2, update_horizon=1, gamma=0.99)
sampler = samplers.UniformSamplingDistribution(seed=0)
buffer = replay_buffer.ReplayBuffer(stacks, sampler, batch_size=1, max_capacity=100)
for frame in range(1, 4):
    buffer.add(elements.TransitionElement(np.array(frame), 0, 0.0, False))
    if frame == 1:
        buffer.clear()

[stack] = buffer.sample().state.tolist()
print("at frame 2 the agent saw [1, 2], and its row has", stack)
assert stack == [0, 2]
