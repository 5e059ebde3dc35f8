"""Every faulty buffer, by name."""

from tests.faulty import (
    episode,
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
)

_MODULES = (store, sample, episode, stack, nstep, priority, her, sequence, update, save, scale)
FAULTS = {
    each.fault.name: each.fault
    for module in _MODULES
    for each in vars(module).values()
    if isinstance(each, type) and "fault" in vars(each)
}
