"""The vocabulary of the COLLECT examples. Each function returns plain JSON values.

A toy env observes `[env, episode, t]`, with episodes counted from 1. The policy's action there is
`100 * env + 10 * episode + t`, and the step pays `10 * episode + t + (env + 1) / 8`.
"""

from typing import Any

from replayspec.spec.rules.calls import Call, End


def envs(*lengths: int, end: End = "terminated", **options: Any) -> dict[str, Any]:
    """One toy env for each length, whose episodes all have that many steps and end alike.

    `mode` names a vector env's autoreset mode. Without it, the env is a single one.
    """
    return {"envs": [[[length, end]] for length in lengths], **options}


def collect(**arguments: Any) -> Call:
    """The method of that name."""
    return {"call": "collect", **arguments}


def reset_env() -> Call:
    """The method of that name."""
    return {"call": "reset_env"}


def reset_buffer() -> Call:
    """The method of that name."""
    return {"call": "reset_buffer"}


def reset_stats() -> Call:
    """The method of that name."""
    return {"call": "reset_stats"}


def close() -> Call:
    """The method of that name."""
    return {"call": "close"}


def stored() -> Call:
    """List the buffer's rows, env by env.

    `continues` says whether a row goes on with its env's open episode, `taken` is the action that
    the env received, and `seen` is what the policy was given.
    """
    return {"call": "stored"}


def reported() -> Call:
    """List what each `collect` returned. `refused` says that it raised an error instead."""
    return {"call": "reported"}


def totals() -> Call:
    """List `collector.stats`."""
    return {"call": "totals"}


def env_states() -> Call:
    """List how often each env has been reset, and whether it is closed."""
    return {"call": "env_states"}


def from_env() -> Call:
    """List the config of an env that observes the given `space`, or whether that was `refused`."""
    return {"call": "from_env"}


WRITES = (collect, reset_env, reset_buffer, reset_stats, close)
READS = (stored, reported, totals, env_states, from_env)
