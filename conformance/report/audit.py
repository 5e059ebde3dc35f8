"""What an audit's report says beyond its causes: what was judged, and how it was read."""

from replayspec.spec.model import Model


class BatchSource(Model):
    """The batches of one buffer."""

    name: str
    """The method that returned them."""
    rows_judged: int
    """How many rows were found true or false."""
    not_judged: dict[str, int] = {}
    """How many could not be recognised, by reason."""
    columns: dict[str, str] = {}
    """How the batches were read, by role."""
    notes: tuple[str, ...] = ()
    """Changes that hold for all rows, and parts of a row that were not judged."""


class AuditSummary(Model):
    """The extent of an audit."""

    env_steps: int
    """How many steps were recorded, over all envs."""
    rows_drawn: int
    """How many rows the learner got. For batches that there was no time for, an estimate."""
    rows_judged: int
    """How many rows were found true or false."""
    rows_not_judged: int
    """How many were looked at and not recognised."""
    share_judged: float
    """Of the rows that were looked at."""
    share_not_judged: float
    """The rest of them."""
    sources: tuple[BatchSource, ...] = ()
    """One for each buffer and shape of batch."""
    no_verdict: str = ""
    """Why the run neither passes nor fails, if it does not."""
    notes: tuple[str, ...] = ()
    """How the script ended, and any trouble of the audit's own."""
