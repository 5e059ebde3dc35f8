"""The flat buffer pairs consecutive items, so an episode's last is paired with the next's first."""

import flashbax
import jax
import jax.numpy as jnp

buffer = flashbax.make_flat_buffer(4, 1, 1)
last = {"obs": jnp.array(10), "truncated": jnp.array(True)}
reset = {"obs": jnp.array(20), "truncated": jnp.array(False)}
state = buffer.add(buffer.add(buffer.init(last), last), reset)

pair = buffer.sample(state, jax.random.key(0)).experience
print("The truncated step from", pair.first["obs"], "leads to the reset", pair.second["obs"])
assert pair.first["truncated"][0]
assert pair.second["obs"][0] == 20
