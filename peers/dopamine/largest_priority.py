"""A checkpoint omits the largest priority, which Rainbow gives to each new step."""

from dopamine.jax.replay_memory import samplers

saved, loaded = (samplers.PrioritizedSamplingDistribution(0, max_capacity=100) for _ in range(2))
saved.add(0, priority=9.0)
loaded.from_state_dict(saved.to_state_dict())

largest = [float(sampler._sum_tree.max_recorded_priority) for sampler in (saved, loaded)]
print("before and after loading, a new step gets the priority", largest)
assert largest == [9, 1]
