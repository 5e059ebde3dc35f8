"""Pieces of Markdown."""

import re
from collections.abc import Iterable, Sequence


def code(text: object) -> str:
    """Inline code."""
    return f"`{text}`"


def cell(markdown: str) -> str:
    """Markdown on one line."""
    return " ".join(markdown.split())


def plain(text: str) -> str:
    """Foreign text that stays text. Only its `code spans` keep their meaning."""
    parts = re.split(r"(`[^`|]+`)", cell(text))
    parts[::2] = [re.sub(r"[^\w ,.]|_", lambda m: f"&#{ord(m[0])};", p) for p in parts[::2]]
    return "".join(parts)


def fenced(text: str, language: str) -> str:
    """A block whose fence no line of the text can close."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def badge(level: str) -> str:
    """A rule's level."""
    return f'<span class="level {level.lower()}">{level}</span>'


def styled(style: str, *blocks: str) -> str:
    """These blocks, inside an element of the class `style`."""
    return "\n\n".join([f'<div class="{style}" markdown>', *blocks, "</div>"])


def table(names: Sequence[str], rows: Iterable[Sequence[str]], style: str = "") -> str:
    """A table, inside an element of the class `style` if one is given."""
    text = "\n".join(f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *rows))
    return styled(style, text) if style else text
