"""The sum tree adds differences in float32, so a large priority leaves an error when it goes."""

import flashbax
import jax
import jax.numpy as jnp

buffer = flashbax.make_prioritised_item_buffer(2, 1, 2, priority_exponent=1.0)
state = buffer.init(jnp.array(0))
for item in 10, 11:
    state = buffer.add(state, jnp.array(item))
for priorities in [1e4, 1e4], [3e-4, 1e-3]:
    state = buffer.set_priorities(state, jnp.array([0, 1]), jnp.array(priorities))

batch = buffer.sample(state, jax.random.key(0))
chances = dict(zip(batch.experience.tolist(), batch.probabilities.tolist(), strict=True))
print("Item 11 should have a chance of 0.77:", chances)
assert not abs(chances[11] - 1 / 1.3) < 0.05
