"""An exception in a few words."""

import traceback
from pathlib import Path

from replayspec.spec.text import printable

_MAX_MESSAGE = 500


def describe(error: BaseException) -> str:
    """An exception and the place that raised it, in one short text."""
    text = printable("".join(traceback.format_exception_only(error)).strip()[:_MAX_MESSAGE])
    return f"{text}{place_of(error)}"


def place_of(error: BaseException) -> str:
    """The file and line that raised it, in brackets."""
    places = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return f" ({Path(places[-1][0].co_filename).name}:{places[-1][1]})" if places else ""
