"""What the names of columns suggest. They settle what the contents leave open, and no more."""

import re

_WORDS = {
    "action": r"(?<!next[._])(?<!prev[._])(?<!last[._])\b(batch_|b_)?(act|action)s?(_b\w*)?$",
    "reward": r"(\b|_)(rew|rews|rewards?)(_b\w*)?$",
    "next": r"next|obs2|_tp1|new_|\[1:\]",
    "termination": r"termin|done|dead|\bdw\b",
    "continuation": r"mask|no[tn]_?(done|term|final)|\bconts?\b|continu|alive|bootstrap",
    "boundary": r"trunc|time_?(out|limit)|first|last|reset|start|(\b|_)ends?\b",
    "discount": r"discount|gamma",
    "padding": r"mask|valid|filled|pad",
    "bookkeeping": r"weight|prio|prob|ind(ex|ices)|idx|(\b|_)(ids?|env)$|\bt$|^<",
}


def suggests(column: str, role: str) -> bool:
    """Whether a column's name is one that people give to this role."""
    return re.search(_WORDS[role], column.lower()) is not None
