"""The reading half of `Ring`: stacks, windows, goals, sequences and episodes from slots."""

import numpy as np

from replayspec.spec.tree import map_tree, take
from tests.correct.ring_store import RingStore


def where(condition, chosen, otherwise):
    """`np.where` with the condition on the leading axes."""
    trailing = (1,) * (chosen.ndim - condition.ndim)
    return np.where(condition.reshape(condition.shape + trailing), chosen, otherwise)


def map_paths(function, tree, path=()):
    if isinstance(tree, dict):
        return {key: map_paths(function, part, (*path, key)) for key, part in tree.items()}
    return function(path)


class RingRows(RingStore):
    def read(self, name, slots):
        return take(self.data[name], slots)

    def leaf(self, name, path):
        column = self.data[name]
        for key in path:
            column = column[key]
        return column

    def rows(self, slots, goals=None, relabelled=None):
        window = self.window(slots)
        rewards = self.read("reward", window).astype(np.float64)
        ended = self.read("terminated", window)
        lengths = self.lengths(window)
        if goals is not None:
            rewards = where(relabelled, self.new_rewards(window, goals), rewards)
            ended, lengths = self.new_ends(window, goals, relabelled, ended, lengths)
        at_end = np.arange(len(slots)), lengths - 1
        last = window[at_end]
        plain = ("action", "extras", "step_id", "episode_id", "t", "env")
        rows = {
            **{name: self.read(name, slots) for name in plain},
            "obs": self.observe(slots),
            "next_obs": self.observe_next(slots, last),
            "reward": self.returns(rewards, lengths).astype(np.float32),
            **self.flags(slots, last, ended[at_end]),
            "discount": self.discount(lengths, ended[at_end], last).astype(np.float32),
        }
        if goals is not None:
            self.replace_goals(rows, goals, relabelled)
        return rows

    def window(self, slots):
        """The slots of each row's window. A short one repeats its last."""
        window = [slots]
        for _ in range(self.config.n_step - 1):
            window.append(self.shift(window[-1], self.window_goes_on(window[-1])))
        return np.stack(window, axis=1)

    def window_goes_on(self, slots):
        return self.has_next(slots)

    def lengths(self, window):
        return 1 + (window[:, 1:] != window[:, :-1]).sum(axis=1)

    def returns(self, rewards, lengths):
        ahead = np.arange(rewards.shape[1])
        return (rewards * self.config.gamma**ahead * (ahead < lengths[:, None])).sum(axis=1)

    def flags(self, slots, last, terminated):
        return {"terminated": terminated, "truncated": self.read("truncated", last)}

    def discount(self, lengths, terminated, last):
        return self.config.gamma**lengths * ~terminated

    def observe(self, slots):
        def field(path):
            if not self.is_stacked(path):
                return self.leaf("obs", path)[slots]
            return self.join(self.frames(path, slots))

        return map_paths(field, self.data["obs"])

    def observe_next(self, slots, last):
        def field(path):
            frame = self.leaf("next_obs", path)[last]
            if not self.is_stacked(path):
                return frame
            return self.join([*self.frames(path, last)[1:], frame])

        return map_paths(field, self.data["obs"])

    def is_stacked(self, path):
        return self.config.is_stacked(path)

    def join(self, frames):
        return np.stack(frames, axis=1)

    def frames(self, path, slots):
        """The frames of each slot's stack, oldest first."""
        column, t = self.leaf("obs", path), self.data["t"][slots]
        frames, beyond = [column[slots]], np.zeros(len(slots), np.int64)
        for back in range(1, self.config.stack.size):
            moves = self.stack_goes_back(slots)
            slots, beyond = self.shift(slots, -1 * moves), beyond + ~moves
            frame = where(moves, column[slots], self.lost_frame(path, slots, beyond))
            frames.append(where(self.is_padding(t, back), self.padding(frames), frame))
        return frames[::-1]

    def stack_goes_back(self, slots):
        return self.has_previous(slots)

    def lost_frame(self, path, edge, beyond):
        return self.leaf("earlier", path)[edge, -beyond]

    def is_padding(self, t, back):
        return back > t

    def padding(self, later):
        return later[-1] if self.config.stack.pad == "repeat" else np.zeros_like(later[-1])

    def relabel(self, slots):
        relabelled = self.chosen_for_relabelling(slots)
        return self.rows(slots, self.goals_at(self.goal_slots(slots)), relabelled)

    def chosen_for_relabelling(self, slots):
        return self.rng.random(len(slots)) < self.config.hindsight.probability

    def reach(self, slots, runs=None):
        """How many kept steps of its episode lie before each slot, and how many after."""
        before, after = np.zeros((2, self.slots), np.int64)
        for env in range(self.config.num_envs):
            for run in (runs or self.runs)(env):
                before[run], after[run] = np.arange(len(run)), np.arange(len(run))[::-1]
        return before[slots], after[slots]

    def goal_runs(self, env):
        return self.runs(env)

    def goal_slots(self, slots):
        before, after = self.reach(slots, self.goal_runs)
        low = {"future": 0 * after, "final": after, "episode": -before}
        return self.shift(slots, self.offsets(slots, low[self.config.hindsight.strategy], after))

    def offsets(self, slots, low, high):
        return self.rng.integers(low, high + 1)

    def goals_at(self, slots):
        return self.data["next_obs"]["achieved_goal"][slots]

    def achieved(self, slots):
        return self.data["next_obs"]["achieved_goal"][slots]

    def over_window(self, function, window, goals):
        return np.stack([function(self.achieved(slots), goals) for slots in window.T], axis=1)

    def new_rewards(self, window, goals):
        return self.over_window(self.compute_reward, window, goals)

    def new_ends(self, window, goals, relabelled, ended, lengths):
        if self.compute_terminated is None:
            return ended, lengths
        success = self.over_window(self.compute_terminated, window, goals).astype(bool)
        cut = relabelled & success.any(axis=1)
        return where(relabelled, success, ended), np.where(cut, success.argmax(axis=1) + 1, lengths)

    def replace_goals(self, rows, goals, relabelled, parts=("obs", "next_obs")):
        for part in parts:
            rows[part]["desired_goal"] = where(relabelled, goals, rows[part]["desired_goal"])

    def sequences_at(self, anchors, length, burn_in):
        slots, mask = self.sequence_slots(anchors, length, burn_in)
        rows = map_tree(
            lambda column: column.reshape(*slots.shape, *column.shape[1:]),
            self.sequence_rows(slots.ravel()),
        )
        return {**self.masked(rows, mask), "mask": mask}, slots

    def sequence_slots(self, anchors, length, burn_in):
        before, after = self.sequence_reach(anchors)
        offsets = np.arange(-burn_in, length)
        clipped = np.clip(offsets, -before[:, None], after[:, None])
        return self.shift(anchors[:, None], clipped), clipped == offsets

    def sequence_reach(self, slots):
        return self.reach(slots)

    def sequence_rows(self, slots):
        return self.rows(slots)

    def masked(self, rows, mask):
        return map_tree(lambda column: where(mask, column, np.zeros_like(column)), rows)

    def episodes(self):
        return [self.episode_at(run) for run in self.listed_runs()]

    def listed_runs(self):
        return [run for env in range(self.config.num_envs) for run in self.runs(env)]

    def episode(self, id):
        slots = self.kept()
        return self.episode_at(slots[self.data["episode_id"][slots] == id])

    def episode_at(self, run):
        first, last = take(self.data, run[0]), take(self.data, run[-1])
        needed = min(self.config.lookback, first["t"])
        earlier = map_tree(lambda frames: frames[len(frames) - needed :].copy(), first["earlier"])
        return {
            "id": int(first["episode_id"]),
            "env": int(first["env"]),
            "t_start": int(first["t"]),
            "observations": map_tree(
                lambda frames, final: np.concatenate([frames, final[None]]),
                self.read("obs", run),
                last["next_obs"],
            ),
            "actions": self.read("action", run),
            "rewards": self.read("reward", run),
            "extras": self.read("extras", run),
            "terminated": bool(last["terminated"]),
            "truncated": bool(last["truncated"]),
            "earlier_frames": earlier if needed else None,
        }
