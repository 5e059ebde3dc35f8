"""The vectorised GAE raises if gamma or lambda is 0. The loop gives the TD error."""

import torch
from torchrl.objectives.value import functional

ones, done = torch.ones(1, 3, 1), torch.zeros(1, 3, 1, dtype=torch.bool)
arguments = 0.5, 0.0, ones, ones, ones, done
advantages, _ = functional.generalized_advantage_estimate(*arguments)
error = None
try:
    functional.vec_generalized_advantage_estimate(*arguments)
except IndexError as raised:
    error = raised
print("The loop gave", advantages.ravel().tolist(), "and the vectorised form raised", repr(error))
assert error
