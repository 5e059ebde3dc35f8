"""add raises if a batch runs past the end of the ring twice, as Nstep's may in a tiny buffer."""

from cpprb import ReplayBuffer

error = None
try:
    ReplayBuffer(4, {"obs": {}}).add(obs=list(range(9)))
except IndexError as raised:
    error = raised
print("Adding 9 steps at a capacity of 4 raised:", repr(error))
assert error
