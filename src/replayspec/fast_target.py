"""What `replayspec check fast` checks."""

from replayspec.fast.buffer import Buffer
from replayspec.refimpl.target import Functions, ReferenceTarget
from replayspec.spec.profile import Profile


class FastTarget(Functions, Buffer):
    """The tuned buffer, with the padding functions and the collector that serve both buffers."""

    profile = Profile(
        features=ReferenceTarget.profile.features, call_seconds=Buffer.profile.call_seconds
    )
