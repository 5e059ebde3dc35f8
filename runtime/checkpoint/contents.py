"""Between a storage and a checkpoint."""

from typing import IO

from replayspec.runtime.checkpoint.format import Header
from replayspec.runtime.checkpoint.reader import Checkpoint
from replayspec.runtime.checkpoint.writer import write_checkpoint
from replayspec.runtime.exchange import SamplerState
from replayspec.runtime.merging import all_spans
from replayspec.runtime.progress import OnProgress, counted
from replayspec.runtime.storage import Storage


def dump(storage: Storage, file: IO[bytes], report: OnProgress, **facts: int) -> None:
    """Write all that a storage holds. `facts` are the header's fields that only the shell knows."""
    sampler = storage.sampler_state()
    fields = {"config": storage.config, "has_watch": True, **sampler._asdict(), **facts}
    header = Header.model_validate(fields)
    states = [storage.env_state(env) for env in range(storage.config.num_envs)]
    write_checkpoint(file, header, states, counted(all_spans(storage), len(storage), report))


def restore(storage: Storage, checkpoint: Checkpoint, report: OnProgress) -> None:
    """Fill a new storage."""
    header = checkpoint.header
    storage.resume_sampler(SamplerState(header.generator, header.largest_priority))
    spans = counted(checkpoint.spans(), checkpoint.steps, report)
    storage.restore(checkpoint.states, spans, checkpoint.episodes)
    storage.close(checkpoint.closed_envs())
