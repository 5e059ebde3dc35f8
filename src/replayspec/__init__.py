"""An executable specification of reinforcement-learning replay buffers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from replayspec.refimpl.buffer import ReferenceBuffer as ReferenceBuffer
    from replayspec.spec.batch import Batch as Batch
    from replayspec.spec.config import BufferConfig as BufferConfig
    from replayspec.spec.episode import Episode as Episode
    from replayspec.spec.errors import ReplayError as ReplayError
    from replayspec.spec.errors import Unsupported as Unsupported
    from replayspec.spec.profile import Profile as Profile

# Names load on first use, so that training never imports the suite, nor the suite numba.
_HOMES = {
    "Batch": "spec.batch",
    "BufferConfig": "spec.config",
    "Episode": "spec.episode",
    "Profile": "spec.profile",
    "ReferenceBuffer": "refimpl.buffer",
    "ReplayError": "spec.errors",
    "Unsupported": "spec.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'replayspec' has no attribute {name!r}")
    return getattr(import_module(f"replayspec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
