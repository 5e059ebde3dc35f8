"""What one buffer has been fed, from which follows all that it may return."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from replayspec.conformance.buffers.history import FLAGS, Add, Sequences
from replayspec.conformance.buffers.model.records import FedEpisode, FedStep
from replayspec.conformance.buffers.model.retention import Retention
from replayspec.conformance.buffers.model.values import Codebook
from replayspec.spec.profile import Profile

# Histories with more steps than this are about size.
LARGE = 200


class Ledger:
    """The truth about one buffer. It never asks a buffer of ours."""

    def __init__(self, codebook: Codebook, profile: Profile) -> None:
        self.codebook, self.config, self.profile = codebook, codebook.config, profile
        self.retention = Retention(self.config, profile)
        self.episodes: list[FedEpisode] = []
        self.steps: dict[int, FedStep] = {}
        """By number."""
        self.frames: dict[int, tuple[FedEpisode, int]] = {}
        """The episode and `t` of each frame, by number."""
        self.events: frozenset[str] = frozenset(["zeros"] * codebook.zeros)
        """The unusual things that have happened, which decide which rule a fault breaks."""
        self.sequences: Sequences | None = None
        """The sequences that are being drawn, if any. Their shape may decide who has a chance."""
        self._open: dict[int, FedEpisode] = {}
        self._epsilon = self.config.priority.epsilon if self.config.priority else 0
        self._least_priority = 1.0 + self._epsilon * ("starts_with_epsilon" in profile.new_priority)
        self._largest_priority = self._least_priority
        self._unreleased: list[FedStep] = []
        self._prioritized = False

    def note(self, event: str) -> None:
        """Record an unusual thing."""
        if event not in self.events:
            self.events |= {event}

    def add(self, call: Add) -> Iterator[list[FedStep]]:
        """Record each `add` that the call stands for, and yield its steps."""
        envs = call.envs or range(self.config.num_envs)
        for index in range(call.steps * call.times):
            ends = call.ends if (index + 1) % call.steps == 0 else "." * len(envs)
            yield [self._add(env, *FLAGS[end]) for env, end in zip(envs, ends, strict=True)]

    def close(self, envs: Iterable[int]) -> None:
        """End the open episodes of these envs."""
        for env in envs:
            if episode := self._open.pop(env, None):
                episode.open = False
                self.retention.settle(env)
                self._release()

    def clear(self) -> None:
        """Forget every step."""
        self.retention.clear()
        if "resets_on_clear" in self.profile.new_priority:
            self._largest_priority = self._least_priority

    def update(self, source: "Ledger") -> None:
        """Append copies of the steps that `source` holds."""
        self.close(range(self.config.num_envs))
        held = sorted(source.retention.held(), key=lambda step: (step.episode.env, step.serial))
        for original, group in groupby(held, key=lambda step: step.episode):
            steps = list(group)
            episode = self._begin(original.env, original.frames[: steps[0].t + 1])
            episode.copied = True
            for step in steps:
                self._append(episode, original.frames[step.t + 1], step.terminated, step.truncated)
            self.close([episode.env])

    def prioritize(self, steps: Sequence[FedStep], values: Sequence[float]) -> None:
        """Of duplicates only the last counts, and steps that are gone are ignored."""
        last = dict(zip(steps, values, strict=True))
        if len(set(zip(steps, values, strict=True))) > len(last):
            self.note("duplicates")
        counted = "counts_duplicates" in self.profile.new_priority
        for step, value in zip(steps, values, strict=True) if counted else last.items():
            if step.gone:
                self.note("late_update")
            else:
                step.priority = abs(value) + self._epsilon
                self._largest_priority = max(self._largest_priority, step.priority)
                self._prioritized = True

    def mass(self, step: FedStep) -> float:
        """What a step's chance is proportional to."""
        return float(step.priority**self.config.priority.alpha) if self.config.priority else 1.0

    def chances(self) -> dict[FedStep, float]:
        """The chance of each step that must have one."""
        steps = self.retention.drawable()
        if (shape := self.sequences) and self.profile.sequence_padding == "never":
            steps = [s for s in steps if all(self.retention.around(s, shape.burn_in, shape.length))]
        masses = {step: self.mass(step) for step in steps}
        if self.profile.uniform_over == "episodes" and not self.config.priority:
            sizes = Counter(step.episode for step in steps)
            masses = {step: 1 / sizes[step.episode] for step in steps}
        total = sum(masses.values())
        return {step: mass / total for step, mass in masses.items() if mass}

    def goal_times(self, step: FedStep) -> Sequence[int]:
        """The `t` of each frame whose achieved goal may replace this step's."""
        episode, last = step.episode, len(step.episode.frames) - 1
        match self.config.hindsight and self.config.hindsight.strategy:
            case "future":
                return range(step.t + 1, last + 1)
            case "final":
                return [last]
        first = step.t
        while episode.kept_step(first - 1):
            first -= 1
        return range(first + 1, last + 1)

    def frame_name(self, number: int | None) -> str:
        """A frame as the picture names it."""
        if number is None:
            return "a value that was never fed"
        if number not in self.frames:
            return "a frame of the other buffer"
        episode, t = self.frames[number]
        return f"{episode.name}{t}"

    def _add(self, env: int, terminated: bool, truncated: bool) -> FedStep:
        episode = self._open.get(env) or self._begin(env, [self.codebook.new_frame()])
        if self._prioritized:
            self.note("new_step")
        return self._append(episode, self.codebook.new_frame(), terminated, truncated)

    def _release(self) -> None:
        """Steps that wait for a priority get the largest so far, until they can be drawn."""
        for step in self._unreleased:
            step.priority = self._largest_priority
        self._unreleased = [
            s for s in self._unreleased if not s.gone and self.retention.withholds(s)
        ]

    def _begin(self, env: int, frames: list[int]) -> FedEpisode:
        episode = self._open[env] = FedEpisode(len(self.episodes), env, frames)
        self.episodes.append(episode)
        self.frames |= {number: (episode, t) for t, number in enumerate(frames)}
        return episode

    def _append(
        self, episode: FedEpisode, next_frame: int, terminated: bool, truncated: bool
    ) -> FedStep:
        t, serial = len(episode.frames) - 1, self.retention.added[episode.env]
        step = FedStep(episode, t, serial, terminated, truncated, self._largest_priority)
        episode.frames.append(next_frame)
        episode.steps[t] = self.steps[step.number] = step
        self.frames[next_frame] = episode, t + 1
        self.retention.admit(step)
        if "set_when_drawable" in self.profile.new_priority:
            self._unreleased.append(step)
            self._release()
        if terminated or truncated:
            self.close([episode.env])
        if len(self.steps) > LARGE:
            self.note("scale")
        return step
