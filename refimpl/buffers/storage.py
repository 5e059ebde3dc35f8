"""The kept steps: how they are added, found and drawn."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import chain

import numpy as np

from replayspec.refimpl.buffers import model
from replayspec.refimpl.buffers.hindsight import relabel
from replayspec.refimpl.buffers.model import Lane, Step
from replayspec.refimpl.buffers.priorities import Priorities
from replayspec.refimpl.buffers.rows import Window, batch_of, window_of
from replayspec.refimpl.padding.padding import spread
from replayspec.runtime.end_verdicts import DROP, KEEP, Objection, Policy, judge
from replayspec.runtime.ends import stacks
from replayspec.runtime.goals import GoalFunctions
from replayspec.runtime.validation import Steps
from replayspec.spec.batch import Batch
from replayspec.spec.config import BufferConfig
from replayspec.spec.tree import Array, Tree, map_tree


class KeptSteps:
    """A buffer without its shell: every argument is valid. `Storage` says what each call does."""

    def __init__(self, config: BufferConfig) -> None:
        self.config = config
        envs = range(config.num_envs)
        self.lanes = {env: Lane(env, range(1 + env, 1 + env, config.num_envs)) for env in envs}
        self.steps: dict[int, Step] = {}
        """By id. Only the lanes say which of them are kept."""
        self.priorities = Priorities(config.priority) if config.priority else None
        self.generator = np.random.Generator(np.random.SFC64(config.seed))

    # Writing

    def add(
        self, steps: Steps, all_envs: bool, sliding: Array | None, doubts: bool
    ) -> Objection | None:
        config, policy = self.config, Policy.of(self.config)
        if sliding is None and config.holds_env_stacks:
            sliding = stacks.sliding(config, steps.obs, steps.next_obs)
        lanes, new_steps = [], []
        for index, env in enumerate(steps.envs.tolist()):
            lane, row = self.lanes[env], Steps(*(copy_of(column, index) for column in steps))
            seen = model.seen(lane, row, all_envs, sliding is not None and bool(sliding[index]))
            verdict, watch = judge(policy, lane.watch, seen, doubts)
            if verdict not in (KEEP, DROP):
                return Objection(env, verdict)
            lane = lane._replace(watch=watch, final_obs=None)
            if verdict == KEEP:
                lane, step = model.added(config, lane, row, seen.continues)
                new_steps.append(step)
            lanes.append(lane)
        self.commit(lanes, new_steps)
        return None

    def close(self, envs: Sequence[int]) -> None:
        self.commit([model.closed(self.lanes[env]) for env in envs])

    def clear(self) -> None:
        self.commit([model.cleared(lane) for lane in self.lanes.values()])

    def commit(self, lanes: Sequence[Lane], new_steps: Sequence[Step] = ()) -> None:
        """Put these lanes in place, all at once, and forget the steps that they no longer keep."""
        stride = self.config.num_envs
        gone = [range(self.lanes[lane.env].kept.start, lane.kept.start, stride) for lane in lanes]
        self.steps.update({step.id: step for step in new_steps})
        if self.priorities:
            self.priorities.admit([step.id for step in new_steps])
        self.lanes.update({lane.env: lane for lane in lanes})
        for id in chain(*gone):
            del self.steps[id]
            if self.priorities:
                del self.priorities.masses[id]

    def update_priorities(self, step_ids: Array, values: Array) -> None:
        assert self.priorities
        last_values = dict(zip(step_ids.tolist(), values.tolist(), strict=True))
        self.priorities.update({id: each for id, each in last_values.items() if self.is_kept(id)})

    # Finding

    def __len__(self) -> int:
        return sum(len(lane.kept) for lane in self.lanes.values())

    def is_kept(self, id: int) -> bool:
        """Whether a step with this id is kept."""
        return id in self.lanes[(id - 1) % self.config.num_envs].kept

    def neighbour(self, step: Step, offset: int) -> Step | None:
        """The kept step that many later in the same episode, if there is one."""
        id = step.id + offset * self.config.num_envs
        if id in self.lanes[step.env].kept and self.steps[id].episode_id == step.episode_id:
            return self.steps[id]
        return None

    def ids_in_episode(self, env: int, episode_id: int) -> range:
        """The ids of an episode's kept steps."""
        kept, episode_of = self.lanes[env].kept, lambda id: self.steps[id].episode_id
        first = bisect_left(kept, episode_id, key=episode_of)
        return kept[first : bisect_right(kept, episode_id, key=episode_of)]

    def window(self, step: Step, n_step: int) -> Window:
        """Up to `n_step` steps, stopping at the episode's end or its newest step."""
        steps = [step]
        while len(steps) < n_step and (following := self.neighbour(steps[-1], 1)):
            steps.append(following)
        return window_of(steps)

    # Reading

    def get(self, step_ids: Array, n_step: int, beta: float) -> Batch | None:
        ids = step_ids.tolist()
        if not all(map(self.is_kept, ids)):
            return None
        return self.rows([self.steps[id] for id in ids], n_step, beta)

    def sample(self, n: int, beta: float, goals: GoalFunctions | None) -> Batch | None:
        if not (drawn := self.draw(n)):
            return None
        windows = [self.window(step, self.config.n_step) for step in drawn]
        weights = self.weights(drawn, beta)
        if self.config.hindsight and goals:
            episodes = [self.ids_in_episode(step.env, step.episode_id) for step in drawn]
            relabel(self.config.hindsight, goals, windows, episodes, self.steps, self.generator)
        return batch_of(self.config, windows, weights)

    def sample_sequences(self, n: int, length: int, burn_in: int, beta: float) -> Batch | None:
        if not (drawn := self.draw(n)):
            return None
        grid = [[self.neighbour(step, k) for k in range(-burn_in, length)] for step in drawn]
        mask = np.array([[step is not None for step in line] for line in grid])
        rows = self.rows([step for line in grid for step in line if step], self.config.n_step, beta)
        weight = self.weights(drawn, beta).astype(np.float32)
        return Batch(**{**spread(rows.to_dict(), mask), "weight": weight, "mask": mask})

    def rows(self, steps: Sequence[Step], n_step: int, beta: float) -> Batch:
        """The rows of these steps, as they happened."""
        windows = [self.window(step, n_step) for step in steps]
        return batch_of(self.config, windows, self.weights(steps, beta))

    def weights(self, steps: Sequence[Step], beta: float) -> Array:
        """The importance weights of these steps."""
        if self.priorities is None:
            return np.ones(len(steps))
        return self.priorities.weights([step.id for step in steps], self.kept_ids(), beta)

    def draw(self, n: int) -> list[Step]:
        """`n` independent draws of a kept step, or none if nothing can be drawn."""
        if self.priorities:
            ids = self.priorities.draw(n, self.kept_ids(), self.generator)
        else:
            ids = self.draw_uniformly(n, [lane.kept for lane in self.lanes.values()])
        return [self.steps[id] for id in ids]

    def draw_uniformly(self, n: int, ranges: Sequence[range]) -> list[int]:
        """`n` independent draws from all of the ranges' members, or none if there are none."""
        ends = np.cumsum([len(each) for each in ranges])
        # Not `integers`, which keeps spare bits outside the four words that a checkpoint holds.
        places = (self.generator.random(n if ends[-1] else 0) * ends[-1]).astype(np.int64)
        which = np.searchsorted(ends, places, side="right")
        from_end = places - ends[which]
        return [ranges[i][j] for i, j in zip(which.tolist(), from_end.tolist(), strict=True)]

    def kept_ids(self) -> list[int]:
        """The id of every kept step: env by env, oldest first."""
        return list(chain(*(lane.kept for lane in self.lanes.values())))


def copy_of(tree: Tree, index: int) -> Tree:
    """One row of a tree, in new memory."""
    return map_tree(lambda leaf: leaf[index].copy(), tree)
