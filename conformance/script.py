"""The short program that replays a counterexample."""

from typing import Any

_WIDTH = 92


def replay_script(target: str, rule: str, case: dict[str, Any], seed: int) -> str:
    """Python that raises `AssertionError` for as long as the case breaks the rule."""
    return (
        "import replayspec\n\n"
        f"case = {_literal(case, 0)}\n"
        f"replayspec.replay({target!r}, {rule!r}, case, seed={seed})\n"
    )


def _literal(value: Any, depth: int) -> str:
    """Like `repr`, with one item a line in containers that would be too wide."""
    indent = "    " * (depth + 1)
    if len(indent) + len(repr(value)) <= _WIDTH or not isinstance(value, dict | list):
        return repr(value)
    if isinstance(value, dict):
        ends, items = "{}", [f"{key!r}: {_literal(v, depth + 1)}" for key, v in value.items()]
    else:
        ends, items = "[]", [_literal(item, depth + 1) for item in value]
    return "".join([ends[0], *(f"\n{indent}{item}," for item in items), "\n", indent[4:], ends[1]])
