"""Reporting how far a save, a load or a collection has come."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from replayspec.runtime.exchange import Span
from replayspec.spec.errors import InputError

OnProgress: TypeAlias = Callable[[int, int], object]
"""`function(done, in_all)`."""


def silence(done: int, total: int) -> None:
    """Report nothing."""


@contextmanager
def reporter(progress: bool | OnProgress | None, title: str) -> Iterator[OnProgress]:
    """The caller's function, a bar on standard error for `True`, or silence."""
    if callable(progress):
        yield progress
    elif progress is True:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task(title)
            yield lambda done, total: bar.update(task, completed=done, total=total)
    elif progress is False or progress is None:
        yield silence
    else:
        raise InputError(f"progress must be True or a function(done, total), not {progress!r}.")


def counted(
    spans: Iterable[tuple[int, Span]], total: int, report: OnProgress
) -> Iterator[tuple[int, Span]]:
    """The same spans, with a report before the first and after each."""
    done = 0
    report(done, total)
    for env, span in spans:
        yield env, span
        done += len(span)
        report(done, total)
