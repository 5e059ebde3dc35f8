"""A priority for a row that has been evicted since it was drawn raises KeyError."""

import numpy as np
from dopamine.jax.replay_memory import accumulator, elements, replay_buffer, samplers

buffer = replay_buffer.ReplayBuffer(
    accumulator.TransitionAccumulator(stack_size=1, update_horizon=1, gamma=0.99),
    samplers.PrioritizedSamplingDistribution(seed=0, max_capacity=20),
    batch_size=256,
    max_capacity=20,
)
for frame in range(21):
    buffer.add(elements.TransitionElement(np.array(frame), 0, 0.0, False), priority=1.0)
_, drawn = buffer.sample(with_sample_metadata=True)
buffer.add(elements.TransitionElement(np.array(21), 0, 0.0, False), priority=1.0)
error = None
try:
    buffer.update(drawn.keys, priorities=np.ones(256))
except KeyError as raised:
    error = raised
print("the update raised:", repr(error))
assert error
