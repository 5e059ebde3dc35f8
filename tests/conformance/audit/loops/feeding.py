"""What a loop does to its steps before it stores them. Each maps a stream of steps to another."""

from collections import defaultdict, deque
from itertools import pairwise

GAMMA = 0.97


def changed(**fields):
    """Stores `fields[name](step)` in place of each named field."""
    return lambda steps: (
        step._replace(**{name: change(step) for name, change in fields.items()}) for step in steps
    )


def only(wanted):
    return lambda steps: filter(wanted, steps)


def late(field):
    """Stores the previous step's value of a field."""
    return lambda steps: (
        step._replace(**{field: getattr(before, field)}) for before, step in pairwise(steps)
    )


def n_step(n, at_end="flush"):
    """Sums windows as steps arrive. At an episode's end it can `flush`, `drop` or `go on`."""

    def windows(steps):
        waiting = defaultdict(deque)
        for step in steps:
            window = waiting[step.env]
            window.append(step)
            while len(window) == n or (window and step.done and at_end == "flush"):
                reward = sum(GAMMA**i * each.reward for i, each in enumerate(window))
                span, first = len(window), window.popleft()
                yield step._replace(obs=first.obs, action=first.action, reward=reward, span=span)
            if step.done and at_end == "drop":
                window.clear()

    return windows
