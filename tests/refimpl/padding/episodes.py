"""Episodes with awkward layouts, and an exact comparison."""

from dataclasses import fields

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from replayspec import Episode
from replayspec.spec.tree import leaves

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def episode(length, start=0, earlier=0, **labels):
    def frames(first, count):
        numbers = np.arange(first, first + count)
        pixels = np.repeat(numbers.astype(np.uint8), 2).reshape(count, 2)
        return {"camera": {"pixels": pixels}, "big": numbers + 2**60}

    steps = np.arange(start, start + length)
    return Episode(
        observations=frames(start, length + 1),
        actions=steps.astype(np.int16) + 1,
        rewards=steps.astype(np.float32) + 0.1,
        extras={"model": {"logp": -steps.astype(np.float16)}, "note": steps.astype(str)},
        t_start=earlier * 2,
        earlier_frames=frames(start + 200, earlier) if earlier else None,
        **labels,
    )


def episode_lists(shortest=1):
    one = st.builds(
        episode,
        st.integers(shortest, 7),
        st.integers(0, 40),
        st.integers(0, 2),
        terminated=st.booleans(),
        truncated=st.booleans(),
        id=st.integers(0, 2),
        env=st.integers(0, 2),
    )
    return st.lists(one, min_size=1, max_size=4)


def contents(episodes):
    """Every value with its place and type, in a form that compares exactly."""
    trees = [{field.name: getattr(each, field.name) for field in fields(each)} for each in episodes]
    return [
        {
            path: (leaf.dtype, leaf.shape, leaf.tolist()) if hasattr(leaf, "shape") else leaf
            for path, leaf in leaves(tree)
        }
        for tree in trees
    ]


def scribble(tree):
    for _, leaf in leaves(tree):
        if isinstance(leaf, np.ndarray):
            leaf[...] = 99
