"""The usual array sum tree."""

import numpy as np


class SumTree:
    dtype = np.float64

    def __init__(self, size):
        self.size = size
        self.base = self.first_leaf(size)
        self.nodes = np.zeros(2 * self.base, self.dtype)

    def first_leaf(self, size):
        return 1 << (size - 1).bit_length()

    @property
    def total(self):
        return self.nodes[1]

    def get(self, slots):
        return self.nodes[self.base + slots]

    def set(self, slot, mass):
        node = self.base + int(slot)
        self.nodes[node] = mass
        while node := node // 2:
            self.nodes[node] = self.nodes[2 * node] + self.nodes[2 * node + 1]

    def find(self, fractions):
        """The slots at these fractions of the total."""
        left_over = fractions * self.total
        nodes = np.ones(len(fractions), np.int64)
        for _ in range(self.base.bit_length() - 1):
            left = self.nodes[2 * nodes]
            # Rounding must never lead into an empty branch.
            right = (left_over >= left) & (self.nodes[2 * nodes + 1] > 0)
            left_over = left_over - left * right
            nodes = 2 * nodes + right
        return nodes - self.base
