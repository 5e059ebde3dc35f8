"""With priorities, `sample_avail` no longer keeps wrongly padded stacks out of a batch."""

from tianshou.data import Batch, PrioritizedReplayBuffer


def rows(frames, reset_before=None):
    """Each drawn `obs` with its `obs_next`, in one episode whose frames count up."""
    buffer = PrioritizedReplayBuffer(3, alpha=0.6, beta=0.4, stack_num=2, sample_avail=True)
    for frame in frames:
        if frame == reset_before:
            buffer.reset()
        flags = {"terminated": False, "truncated": False}
        buffer.add(Batch(obs=frame, act=0, rew=0, obs_next=frame + 1, **flags))
    batch, _ = buffer.sample(200)
    return {
        tuple(obs): after
        for obs, after in zip(batch.obs.tolist(), batch.obs_next.tolist(), strict=True)
    }


first, evicted, cleared = rows(range(2)), rows(range(4)), rows(range(3), reset_before=1)
print("the stack after [0, 0] is", first[0, 0], "and not [0, 1]")
print("after an eviction", sorted(evicted), "and after a reset", sorted(cleared), "hold [1, 1]")
assert first[0, 0] == [1, 1]
assert (1, 1) in evicted
assert (1, 1) in cleared
