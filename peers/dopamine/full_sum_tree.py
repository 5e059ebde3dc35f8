"""A prioritized buffer whose capacity is a power of two raises when it first has to evict."""

import numpy as np
from dopamine.jax.replay_memory import accumulator, elements, replay_buffer, samplers


def overfill(capacity):
    """It adds before it evicts, so its sum tree needs one more leaf than the capacity."""
    buffer = replay_buffer.ReplayBuffer(
        accumulator.TransitionAccumulator(stack_size=1, update_horizon=1, gamma=0.99),
        samplers.PrioritizedSamplingDistribution(seed=0, max_capacity=capacity),
        batch_size=32,
        max_capacity=capacity,
    )
    try:
        for frame in range(capacity + 2):
            buffer.add(elements.TransitionElement(np.array(frame), 0, 0.0, False), priority=1.0)
    except IndexError as error:
        return error
    return None


errors = {capacity: overfill(capacity) for capacity in (1000, 1024)}
print("filling each capacity raised:", errors)
assert errors[1024]
assert not errors[1000]
