"""What a checkpoint holds, and under which names.

    replayspec.json        the `Header`, always first
    steps/0/COLUMN.npy     every kept step, env by env and oldest first, cut anywhere into parts;
    steps/1/COLUMN.npy     each part has the columns of a `Span`
    envs/COLUMN.npy        `ENV_COLUMNS` and `watch`, then `open_frames` and `final_obs` of the
                           envs that have any

A column with nested fields has one member for each.
"""

from typing import Annotated, Literal
from urllib.parse import quote

import pydantic

from replayspec.runtime.end_verdicts import Watch
from replayspec.runtime.validation import FLAG, REWARD
from replayspec.spec.config import BufferConfig
from replayspec.spec.fields import Field, Layout
from replayspec.spec.model import Model
from replayspec.spec.tree import KeyPath

VERSION = 1
HEADER = "replayspec.json"
COUNT = Field(shape=(), dtype="int64")
MASS = Field(shape=(), dtype="float64")
WATCH = Field(shape=(len(Watch._fields),), dtype="int64")
ENV_COLUMNS = (
    "steps_added",
    "steps_kept",
    "episodes_begun",
    "episodes_kept",
    "open_t",
    "expects_reset",
)
"""One int64 for each env. `EnvState` explains those that it shares."""


class Header(Model):
    """Everything that is not an array."""

    version: Literal[1] = 1
    """Rises with any change that an older release would misread."""
    config: BufferConfig
    generator: tuple[Annotated[int, pydantic.Field(ge=0, lt=2**64)], ...] = pydantic.Field(
        min_length=4, max_length=4
    )
    """The state of `numpy.random.SFC64`."""
    largest_priority: float = pydantic.Field(ge=1, le=1e39)
    """The priority that a new step gets."""
    uses_compute_terminated: bool
    """Whether the buffer had that function, which a file cannot hold."""
    copies_made: int = pydantic.Field(default=0, ge=0, lt=2**64)
    """How many copies have gone to other processes. The next one's draws follow from this."""
    has_watch: bool = False
    """Whether the file has the column `envs/watch`. Without it, every env's is zeros."""


def step_columns(config: BufferConfig) -> dict[str, Layout]:
    """The columns of a part that have one row for each step."""
    return {
        "action": config.action,
        "reward": REWARD,
        "next_obs": config.obs,
        "terminated": FLAG,
        "truncated": FLAG,
        "extras": config.extras,
        **({"mass": MASS} if config.priority else {}),
    }


def member_name(column: str, keys: KeyPath) -> str:
    """Where one field of a column lies. Keys are percent-encoded, so any key is a safe name."""
    return "/".join([column, *(quote(key, safe="").replace(".", "%2E") for key in keys)]) + ".npy"
