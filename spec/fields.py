"""The layout of observations, actions and extras."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import numpy as np
import pydantic
from pydantic import Discriminator, PositiveInt, Tag, field_validator
from typing_extensions import TypeAliasType

from replayspec.spec.model import Model

DType: TypeAlias = Literal[
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]


class Field(Model):
    """One array that a step holds."""

    shape: tuple[PositiveInt, ...] = pydantic.Field(max_length=16)
    """The shape of one value, without any env, batch or stack axis. `[]` is a scalar."""
    dtype: DType
    """The NumPy type in which values are stored and returned."""

    @field_validator("dtype", mode="before")
    @classmethod
    def _name_numpy_types(cls, dtype: Any) -> Any:
        return np.dtype(dtype).name if isinstance(dtype, np.dtype | type) else dtype

    @property
    def nbytes(self) -> int:
        """The size of one value."""
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


def _kind(layout: Any) -> str:
    # Decided by the values, not the keys, so that a field may itself be called "shape".
    nested = isinstance(layout, Mapping) and any(
        isinstance(value, Mapping | Field) for value in layout.values()
    )
    return "<dict>" if nested else "<field>"


if TYPE_CHECKING:
    Layout: TypeAlias = Field | dict[str, "Layout"]
else:
    Layout = TypeAliasType(
        "Layout",
        Annotated[
            Annotated[Field, Tag("<field>")] | Annotated[dict[str, "Layout"], Tag("<dict>")],
            Discriminator(_kind),
        ],
    )
