"""Drawing in proportion to a mass, at a cost that grows with the logarithm of the size."""

import math


class Lottery:
    """A binary tree over numbered tickets. Node `i` has the children `2i` and `2i + 1`.

    Each node is recomputed from its children, never adjusted, so rounding errors do not build up.
    """

    def __init__(self, tickets: int) -> None:
        self._first_leaf = 1 << (tickets - 1).bit_length()
        self._sums: dict[int, float] = {}
        self._minima: dict[int, float] = {}

    @property
    def total(self) -> float:
        """The sum of all masses."""
        return self._sums.get(1, 0.0)

    @property
    def smallest(self) -> float:
        """The smallest mass above 0."""
        return self._minima.get(1, math.inf)

    def set(self, ticket: int, mass: float) -> None:
        """Give a ticket its mass. At 0 it is never drawn."""
        sums, minima = self._sums, self._minima
        node = self._first_leaf + ticket
        sums[node], minima[node] = mass, mass or math.inf
        while node := node // 2:
            left, right = 2 * node, 2 * node + 1
            sums[node] = sums.get(left, 0.0) + sums.get(right, 0.0)
            minima[node] = min(minima.get(left, math.inf), minima.get(right, math.inf))

    def draw(self, fraction: float) -> int:
        """The ticket found at that fraction of the total mass."""
        sums, node, rest = self._sums, 1, fraction * self.total
        while node < self._first_leaf:
            node *= 2
            left = sums.get(node, 0.0)
            # The second test keeps rounding from leading into an empty branch.
            if rest >= left and sums.get(node + 1):
                node, rest = node + 1, rest - left
        return node - self._first_leaf
