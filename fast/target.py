"""What `replayspec check fast` checks."""

from replayspec.fast.buffer import Buffer
from replayspec.refimpl.target import Functions, ReferenceTarget


class FastTarget(Functions, Buffer):
    """The tuned buffer, with the padding functions and the collector that serve both buffers."""

    profile = ReferenceTarget.profile
