"""Our buffer in Stable-Baselines3: pass one of these classes as `replay_buffer_class`."""

from replayspec.spec.errors import needs_extra

with needs_extra("sb3", "Stable-Baselines3 support"):
    import numba  # noqa: F401  Otherwise the advice would name the extra `fast`.

    from replayspec.integrations.sb3.buffer import SB3Buffer
    from replayspec.integrations.sb3.her import SB3HerBuffer

__all__ = ["SB3Buffer", "SB3HerBuffer"]
