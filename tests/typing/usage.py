"""A user's program for mypy, which fails on an `ignore` that is not needed. It is never run."""

from typing import Any, assert_type

from numpy.typing import NDArray

from replayspec import Bufer, Buffer, BufferConfig  # type: ignore[attr-defined]  # noqa: F401


class Tensor:
    def __init__(self, array: NDArray[Any]) -> None: ...

    def unsqueeze(self, axis: int) -> None: ...


def program(env: object) -> None:
    number = {"shape": [], "dtype": "float32"}
    config = BufferConfig(capacity=9, obs={"a": number}, action=number, priority={"alpha": 1})
    BufferConfig(capcity=9, obs=number, action=number)  # type: ignore[call-arg]
    BufferConfig(capacity="many", obs=number, action=number)  # type: ignore[arg-type]
    BufferConfig(capacity=9, obs=number, action=number, priority={"alhpa": 1})  # type: ignore[arg-type]
    BufferConfig.from_env(env, 9, stack={"size": 4, "pad": "zeros"})
    BufferConfig.from_env(env, 9, n_stpe=3)  # type: ignore[call-arg]

    buffer = Buffer(config)
    buffer.config = config  # type: ignore[misc]
    batch = buffer.sample(32)
    assert_type(batch.reward, NDArray[Any])
    batch.map(Tensor).reward.unsqueeze(1)
