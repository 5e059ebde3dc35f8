"""Seeds that depend on the run's seed alone."""

import zlib

_REPLAYS = 5


def derive_seed(*parts: object) -> int:
    """A 32-bit seed that depends on `parts` alone."""
    return zlib.crc32(repr(parts).encode())


def replay_seeds(seed: int) -> list[int]:
    """A finding's seed, and further ones for a backend that needs several tries to draw alike."""
    return [seed, *(derive_seed(seed, attempt) for attempt in range(1, _REPLAYS))]
