"""`replayspec inspect`: what a checkpoint holds."""

import json
import math
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

from replayspec.runtime.checkpoint.reader import Checkpoint, open_checkpoint
from replayspec.runtime.progress import OnProgress, counted, reporter
from replayspec.spec.config import BufferConfig
from replayspec.spec.text import printable
from replayspec.spec.tree import Array, leaves

BINS = 8
BAR_WIDTH = 30


class Episodes(NamedTuple):
    """One value for each episode that has a kept step."""

    lengths: Array
    returns: Array
    is_open: Array
    lost_start: Array


def inspect(file: Annotated[Path, typer.Argument(help="A file that save() wrote.")]) -> None:
    """Verify a checkpoint, and show its config, its size, and its episodes' lengths and returns."""
    with reporter(sys.stderr.isatty(), "Reading") as report, open_checkpoint(file) as checkpoint:
        episodes = _measure(checkpoint, report)
    print("\n".join(printable(line) for line in _lines(file, checkpoint, episodes)))


def _measure(checkpoint: Checkpoint, report: OnProgress) -> Episodes:
    """Read the file once, holding no more than a part of it."""
    total = int(checkpoint.envs["episodes_kept"].sum())
    episodes = Episodes(*(np.zeros(total, dtype) for dtype in (np.int64, float, bool, bool)))
    begun = 0
    for _, span in counted(checkpoint.spans(), checkpoint.steps, report):
        owners = begun - 1 + np.searchsorted(span.starts, np.arange(len(span)), side="right")
        np.add.at(episodes.lengths, owners, 1)
        np.add.at(episodes.returns, owners, span.reward.astype(float))
        episodes.lost_start[owners[span.starts]] = span.t_starts > 0
        begun += len(span.starts)
    kept = checkpoint.envs["episodes_kept"]
    episodes.is_open[np.cumsum(kept)[(kept > 0) & (checkpoint.envs["open_t"] > 0)] - 1] = True
    return episodes


def _lines(file: Path, checkpoint: Checkpoint, episodes: Episodes) -> Iterator[str]:
    config = checkpoint.config
    whole = ~(episodes.is_open | episodes.lost_start)
    lost_start = episodes.lost_start & ~episodes.is_open
    yield f"{file}: an intact checkpoint, format version {checkpoint.header.version}"
    yield from _section(
        "Size",
        {
            "file": f"{checkpoint.archive.size:,} bytes",
            "steps": f"{checkpoint.steps:,} kept of {checkpoint.envs['steps_added'].sum():,} added",
            "episodes": f"{whole.sum():,} whole, {episodes.is_open.sum():,} open, "
            f"{lost_start.sum():,} partly evicted",
        },
    )
    yield from _section("Config", dict(_settings(config)))
    if whole.any():
        yield from _histogram("Lengths of whole episodes", episodes.lengths[whole])
        yield from _histogram("Returns of whole episodes", episodes.returns[whole])
    else:
        yield from ("", "No episode is whole, so there are no lengths or returns to show.")


def _settings(config: BufferConfig) -> Iterator[tuple[str, str]]:
    for name, value in config.model_dump(mode="json").items():
        if name in ("obs", "action", "extras"):
            for keys, field in leaves(getattr(config, name), (name,)):
                yield ".".join(keys).replace("\n", "\\n"), f"{field.dtype}{list(field.shape)}"
        elif isinstance(value, dict):
            yield name, ", ".join(f"{key}={_plain(each)}" for key, each in value.items())
        else:
            yield name, _plain(value)


def _plain(value: Any) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False).strip('"')


def _section(title: str, rows: dict[str, str]) -> Iterator[str]:
    yield from ("", title)
    width = max(map(len, rows))
    for label, text in rows.items():
        yield f"  {label:<{width}}  {text}"


def _histogram(title: str, values: Array) -> Iterator[str]:
    low, high = values.min(), values.max()
    yield from ("", f"{title}: min {low:.6g}, mean {values.mean():.6g}, max {high:.6g}")
    if np.all(values == np.round(values)) and max(-low, high) < 1e15:
        width = int(high - low) // BINS + 1
        counts = np.bincount(((values - low) // width).astype(int))
        firsts = range(int(low), int(high) + 1, width)
        labels = [f"{n} to {n + width - 1}" if width > 1 else f"{n}" for n in firsts]
    elif low == high:
        counts, labels = np.array([len(values)]), [f"{low:.6g}"]
    else:
        places = ((values - low) / (high - low) * BINS).astype(int)
        counts = np.bincount(np.minimum(places, BINS - 1))
        labels = [f"{a:.5g} to {b:.5g}" for a, b in pairwise(np.linspace(low, high, BINS + 1))]
    label_width = max(map(len, labels))
    for label, count in zip(labels, counts.tolist(), strict=True):
        bar = "#" * math.ceil(BAR_WIDTH * count / counts.max())
        yield f"  {label:>{label_width}}  {bar:<{BAR_WIDTH}}  {count:,}"
