"""A new item gets the largest recorded priority rounded down to a whole number."""

import flashbax
import jax
import jax.numpy as jnp

buffer = flashbax.make_prioritised_item_buffer(4, 1, 4, priority_exponent=1.0)
state = buffer.add(buffer.init(jnp.array(0)), jnp.array(10))
state = buffer.set_priorities(state, jnp.array([0]), jnp.array([1.9]))
state = buffer.add(state, jnp.array(11))

batch = buffer.sample(state, jax.random.key(0))
chances = dict(zip(batch.experience.tolist(), batch.probabilities.tolist(), strict=True))
print("Both items should have priority 1.9, and a chance of 0.5:", chances)
assert abs(chances[11] - 1 / 2.9) < 1e-6
