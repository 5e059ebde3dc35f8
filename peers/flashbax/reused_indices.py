"""Indices are slots, so an update that arrives late sets the priority of a newer item."""

import flashbax
import jax
import jax.numpy as jnp

buffer = flashbax.make_prioritised_item_buffer(2, 1, 2, priority_exponent=1.0)
state = buffer.init(jnp.array(0))
for item in 10, 11:
    state = buffer.add(state, jnp.array(item))
drawn = buffer.sample(state, jax.random.key(0))
state = buffer.add(state, jnp.array(12))
state = buffer.set_priorities(state, drawn.indices, jnp.where(drawn.experience == 10, 0.0, 1.0))

seen = buffer.sample(state, jax.random.key(1)).experience.tolist()
print("Item 12 got the priority of 0 meant for item 10. Drawn:", seen)
assert seen == [11, 11]
