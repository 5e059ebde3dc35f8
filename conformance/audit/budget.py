"""Which batches there is time to judge."""

import random
import time

_SURE_ROWS = 25_000
"""This much work is always done for a buffer, and as much again each time its draws grow e-fold.
So a short run is judged well on any machine."""
_ROWS_A_BATCH, _BYTES_A_ROW = 32, 8192
"""Taking in a batch costs about as much as so many rows, and so many bytes as one more row."""


class Budget:
    """A share of the run's time."""

    def __init__(self, share: float) -> None:
        self._share, self._start, self.spent = share, time.perf_counter(), 0.0

    @property
    def has_time(self) -> bool:
        """Whether judging has so far taken less than its share."""
        return self.spent < self._share * (time.perf_counter() - self._start)


class Quota:
    """The batches of one buffer that are judged whatever the time."""

    def __init__(self) -> None:
        self._random = random.Random(0)  # The script's own generators are never touched.
        self._drawn = self._cost = 0.0
        self.rows = 0
        """The size of the last batch that was looked at, which stands in for the others."""

    def includes_next(self) -> bool:
        """Count one more batch, and say whether it is among them."""
        self._drawn += self._cost
        return self._random.random() * self._drawn <= _SURE_ROWS

    def measure(self, rows: int, size: int) -> None:
        """Note the rows and the bytes of a batch."""
        self.rows, self._cost = rows, rows + _ROWS_A_BATCH + size / _BYTES_A_ROW
