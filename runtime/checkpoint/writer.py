"""Writing a checkpoint in one pass, a few megabytes at a time."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
from numpy.lib.format import write_array_header_1_0

from replayspec.runtime.checkpoint.format import (
    COUNT,
    ENV_COLUMNS,
    HEADER,
    WATCH,
    Header,
    member_name,
    step_columns,
)
from replayspec.runtime.exchange import EnvState, Span
from replayspec.spec.fields import Layout
from replayspec.spec.tree import Tree, leaves, map_tree, take

PART_BYTES = 1 << 23
"""A part closes at this size. Smaller ones cost time, and larger ones memory."""


def write_checkpoint(
    file: IO[bytes], header: Header, states: Sequence[EnvState], spans: Iterable[tuple[int, Span]]
) -> None:
    """Write each env's state, and `spans`: every kept step with its env, in the file's order."""
    config = header.config
    table = {name: np.zeros(config.num_envs, np.int64) for name in ENV_COLUMNS}
    for name in ("steps_added", "episodes_begun", "open_t"):
        table[name][:] = [getattr(state, name) for state in states]
    table["expects_reset"][:] = [state.final_obs is not None for state in states]

    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(HEADER), json.dumps(header.model_dump(mode="json"), indent=1))
        for index, part in enumerate(_parts(spans)):
            _write_part(archive, f"steps/{index}", header, [span for _, span in part])
            for env, span in part:
                table["steps_kept"][env] += len(span)
                table["episodes_kept"][env] += len(span.starts)
        for name, column in table.items():
            _write_column(archive, f"envs/{name}", COUNT, [column])
        _write_column(archive, "envs/watch", WATCH, [np.array([state.watch for state in states])])
        frames = [state.open_frames for state in states if state.open_frames is not None]
        finals = [take(s.final_obs, np.newaxis) for s in states if s.final_obs is not None]
        _write_column(archive, "envs/open_frames", config.obs, frames)
        _write_column(archive, "envs/final_obs", config.obs, finals)


def _parts(spans: Iterable[tuple[int, Span]]) -> Iterator[list[tuple[int, Span]]]:
    part, size = [], 0
    for env, span in spans:
        part.append((env, span))
        trees = span.reward, span.action, span.extras, span.next_obs, span.first_frames
        size += sum(array.nbytes for tree in trees for _, array in leaves(tree))
        if size >= PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def _write_part(archive: zipfile.ZipFile, folder: str, header: Header, spans: list[Span]) -> None:
    offsets = np.cumsum([0, *map(len, spans[:-1])])
    starts = [span.starts + offset for span, offset in zip(spans, offsets, strict=True)]
    _write_column(archive, f"{folder}/starts", COUNT, starts)
    columns = {"t_starts": COUNT, "first_frames": header.config.obs, **step_columns(header.config)}
    for name, layout in columns.items():
        _write_column(archive, f"{folder}/{name}", layout, [getattr(span, name) for span in spans])


def _write_column(
    archive: zipfile.ZipFile, column: str, layout: Layout, pieces: Sequence[Tree]
) -> None:
    """Write `pieces` as if they were joined along their first axis."""
    for keys, (field, *arrays) in leaves(map_tree(lambda *parts: parts, layout, *pieces)):
        dtype = np.dtype(field.dtype).newbyteorder("<")
        shape = (sum(map(len, arrays)), *field.shape)
        with archive.open(_entry(member_name(column, keys)), "w", force_zip64=True) as member:
            description = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            write_array_header_1_0(member, description)
            for array in arrays:
                member.write(np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8).data)


def _entry(name: str) -> zipfile.ZipInfo:
    """An entry without the time of day, so that equal buffers give equal files."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry
