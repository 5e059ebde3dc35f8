"""What is wrong with a row that the fast path did not accept, given its likeliest step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replayspec.conformance.audit import faults
from replayspec.conformance.audit.faults import Fault
from replayspec.conformance.audit.flatten import Array, Columns
from replayspec.conformance.audit.judges import telling
from replayspec.conformance.audit.judges.accept import Agreement
from replayspec.conformance.audit.judges.goals import Goals
from replayspec.conformance.audit.read.changes import close
from replayspec.conformance.audit.read.pairs import Pairs, Prints
from replayspec.conformance.audit.read.reading import Reading
from replayspec.conformance.audit.read.returns import ASSUMED_GAMMA
from replayspec.conformance.audit.read.views import View
from replayspec.conformance.audit.record.fingerprints import BLANK
from replayspec.conformance.audit.record.tape import BY_STEP, ENDED, START
from replayspec.conformance.buffers.model.truth import Target, stack_frames, true_target


@dataclass(frozen=True)
class Evidence:
    """Everything that is known of one table's distinct rows."""

    reading: Reading
    prints: Prints
    pairs: Pairs
    columns: Columns
    goals: Goals
    agreement: Agreement
    is_all_ours: bool
    """Whether the buffer seems to hold nothing but what the watched envs did."""

    @cached_property
    def share_aliased(self) -> float:
        """Of the rows, those in which one leaf is the same on both sides."""
        sides = zip(self.prints.obs, self.prints.next_obs, strict=False)
        return max((float((obs[:, -1] == after[:, -1]).mean()) for obs, after in sides), default=0)

    @cached_property
    def is_aliased(self) -> bool:
        """Whether both sides of every row are one frame, although some steps change it."""
        is_same = map(np.array_equal, self.prints.obs, self.prints.next_obs or [np.empty(0)])
        return all(is_same) and not self.pairs.any(self.agreement.frames).all()


class Suspect:
    """One row and one step that it may be."""

    def __init__(self, evidence: Evidence, pair: int) -> None:
        self.evidence, self.pair = evidence, pair
        self.frames, self.tape = evidence.reading.frames, evidence.reading.frames.tape
        pairs = evidence.pairs
        self.row, self.node = int(pairs.row[pair]), int(pairs.path[pair, 0])
        self.steps, self.end = int(pairs.steps[pair]), int(pairs.end[pair])
        self.prints = evidence.prints

    def fault(self) -> Fault | None:
        """`None` if the row holds something that was not recorded, and cannot be judged."""
        agrees = Agreement(*(part[self.pair] for part in self.evidence.agreement))
        reading = self.evidence.reading
        if self.evidence.is_aliased:
            return faults.ALIASED
        if not agrees.frames:
            return self._of_frames()
        if not agrees.stacks:
            return self._of_stacks()
        if not agrees.goal:
            return self._of_goal()
        if not agrees.action and reading.action:
            return faults.CUT_ACTION if reading.action.flaw == "cut" else faults.ACTION
        if not agrees.reward and (reward := reading.returns.reward):
            if close(np.array([[self.truth.reward]]), self.drawn(reward.column)[None])[0]:
                return None
            if not self.evidence.goals.is_original[self.pair]:
                return faults.GOAL_REWARD
            is_short = (
                self.steps < self.frames.n_step and not self.evidence.pairs.next_fits[self.pair]
            )
            if is_short and len(self._beyond_the_end()[1]):
                return faults.CROSSING
            kinds = {"cut": faults.CUT_REWARD, "summed": faults.SUMMED_REWARD}
            return kinds.get(
                reward.flaw, faults.RETURN if self.frames.n_step > 1 else faults.REWARD
            )
        return faults.DISCOUNT if self.truth.discount else None

    @cached_property
    def truth(self) -> Target:
        """The true target of this window."""
        returns = self.evidence.reading.returns
        paid = self.evidence.goals.paid[self.pair]
        if returns.reward and returns.reward.change:
            paid = returns.reward.change.expected(paid)
        stretch = telling.Stretch.of(self.tape, self.node, self.steps)
        return true_target(stretch, 0, self.steps, returns.gamma or ASSUMED_GAMMA, paid.tolist())

    def drawn(self, column: str) -> Array:
        """The row's values in a column."""
        return np.atleast_1d(self.evidence.columns[column][self.row])

    def _of_frames(self) -> Fault | None:
        tape = self.tape
        if not self.evidence.pairs.obs_fits[self.pair]:
            parts = zip(self.frames.obs, self.prints.obs, strict=True)
            is_known = all(self._is_known(view, keys[self.row, -1]) for view, keys in parts)
            return faults.STALE_OBS if is_known else None
        view, key = self.frames.next_obs[0], self.prints.next_obs[0][self.row, -1]
        beyond, gaps = self._beyond_the_end()
        is_last = bool(beyond or tape.marks[self.end] & ENDED)
        is_alias = key == self.prints.obs[0][self.row, -1]
        if not self.steps:
            if len(gaps) and (gaps[-1] == 0 or tape.marks[beyond[0]] & BY_STEP):
                return faults.RESET_ROW
            if is_alias:
                return faults.ALIASED
            return faults.STALE_OBS if is_last and self._is_known(view, key) else None
        if len(gaps) and self.steps < self.frames.n_step:
            return faults.CROSSING
        parts = zip(self.frames.next_obs, self.prints.next_obs, strict=True)
        is_known = all(self._is_known(view, keys[self.row, -1]) for view, keys in parts)
        if is_last:
            return faults.FINAL_OBS if is_known or self.evidence.is_all_ours else None
        if not is_known:
            return None
        if is_alias and self.evidence.share_aliased > 0.2:  # Else it stands in for a missing one.
            return faults.ALIASED
        if self._is_later_step(view, key):
            return faults.STALE_OBS
        return faults.WINDOW_END if self.frames.n_step > 1 else faults.NEXT_OBS

    def _beyond_the_end(self) -> tuple[list[int], Array]:
        """The env's frames after a window that ends its episode, and where `next_obs` is."""
        tape, beyond, node = self.tape, list[int](), self.end
        if not self.frames.next_obs or not tape.marks[tape.after[node]] & START:
            return beyond, np.empty(0)
        while len(beyond) <= self.frames.n_step and (node := tape.after[node]):
            beyond.append(node)
        keys = tape.keys[self.frames.next_obs[0].leaf][beyond]
        return beyond, np.flatnonzero(keys == self.prints.next_obs[0][self.row, -1])

    def _is_later_step(self, view: View, key: np.uint64) -> bool:
        """Whether `next_obs` comes later in the episode of an `obs` that was left at its start."""
        nodes = self.tape.index(view.leaf).find(np.array([key]), 64)[1]
        is_same = self.tape.episode[nodes] == self.tape.episode[self.node]
        return bool(self.tape.t[self.node] == 0 and is_same.any())

    def _is_known(self, view: View, key: np.uint64) -> bool:
        return bool(key == BLANK or self.tape.index(view.leaf).count(np.array([key]))[0])

    def _of_stacks(self) -> Fault | None:
        if (wrong := self.wrong_stack) is None:
            return None
        view, keys, node, _ = wrong
        if not all(self._is_known(view, key) for key in keys):
            return None
        rows, nodes = self.tape.index(view.leaf).find(keys, 256)
        is_near = np.isin(
            np.arange(len(keys)), rows[self.tape.episode[nodes] == self.tape.episode[node]]
        )
        is_early = self.tape.t[node] < len(keys) - 1 and len(nodes) > len(keys)  # Frames repeat.
        is_foreign = (~is_near & (keys != BLANK)).any()
        return faults.STACK_EPISODE if is_early or is_foreign else faults.STACK_FRAMES

    @cached_property
    def wrong_stack(self) -> tuple[View, Array, int, list[int]] | None:
        """The first stack that is untrue under either padding, with its node and its true ones."""
        sides = (self.frames.obs, self.prints.obs), (self.frames.next_obs, self.prints.next_obs)
        for (views, all_keys), node in zip(sides, (self.node, self.end), strict=True):
            for view, keys in zip(views, all_keys, strict=True):
                size, t = len(view.frames), int(self.tape.t[node])
                back = self.tape.behind(np.array([node]), size - 1)[0]
                stacks = [
                    [0 if at is None else int(back[t - at]) for at in stack_frames(t, size, pad)]
                    for pad in ("repeat", "zeros")
                ]
                if not (self.tape.keys[view.leaf][stacks] == keys[self.row]).all(1).any():
                    return view, keys[self.row], node, stacks[0]
        return None

    def _of_goal(self) -> Fault | None:
        if not self.evidence.goals.sides_agree[self.pair]:
            return faults.GOAL_SIDES
        key = self.prints.goals[0][self.row]
        is_known = any(self.tape.index(leaf).count(key)[0] for leaf in self.tape.goals.values())
        return faults.GOAL_EPISODE if is_known else None
