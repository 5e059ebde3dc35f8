"""Every faulty buffer, by name."""

from tests.faulty import (
    episode,
    harmless,
    her,
    nstep,
    priority,
    sample,
    save,
    scale,
    sequence,
    stack,
    store,
    update,
    zeros,
)

_BY_GROUP = (store, sample, episode, stack, nstep, priority, her, sequence, update, save)
FAULTS = {
    each.fault.name: each.fault
    for module in (*_BY_GROUP, harmless, scale, zeros)
    for each in vars(module).values()
    if isinstance(each, type) and "fault" in vars(each)
}
