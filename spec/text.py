"""Making foreign text safe to show."""


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that they drive no terminal or parser."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
