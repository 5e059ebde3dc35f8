"""The names that a backend gives: `step_id`, `episode_id`, `t` and `env`."""

from typing import Any

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.row import Row
from replayspec.conformance.buffers.model.records import FedEpisode, FedStep


class Ids:
    """Remembers every id that one buffer has shown."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.handle_dtype: np.dtype[Any] = np.dtype(np.int64)
        """Handles go back as they came, since no one dtype holds every integer."""
        self._episodes: dict[int, FedEpisode] = {}
        self._steps: dict[int, FedStep] = {}
        self._reuses_handles = False
        self._writes = 0

    def note_write(self) -> None:
        """Record a call that may move steps, and with them handles that are slots or positions."""
        self._writes += 1

    def judge(self, row: Row, step: FedStep) -> None:
        """Judge whichever of the four fields the row has."""
        evidence, episode = self._evidence, step.episode
        if (handle := row.get("step_id")) is None:
            evidence.excuse("rows have no step_id", "STORE-step-id")
        else:
            self.handle_dtype = row.columns["step_id",].dtype
            self._judge_handle(handle, step)
        if (id := row.get("episode_id")) is not None:
            self.judge_episode_id(id, episode, step)
        if (t := row.get("t")) is not None:
            evidence.expect("EPISODE-time", step, "t", step.t, t, not episode.kept_step(0))
        if (env := row.get("env")) is None:
            evidence.excuse("rows have no env", "EPISODE-env")
        else:
            evidence.expect("EPISODE-env", step, "env", episode.env, env, episode.env > 0)

    def judge_episode_id(self, id: int, episode: FedEpisode, step: FedStep) -> None:
        """One id for each episode, and one episode for each id."""
        evidence, owner = self._evidence, self._episodes.setdefault(id, episode)
        if episode.id is not None and episode.id != id:
            message = f"Episode {episode.name} has more than one id."
            evidence.fail("EPISODE-one-id", step, message, f"{episode.id}, as before", id)
        elif owner is not episode:
            message = f"Episodes {owner.name} and {episode.name} share an id."
            evidence.fail("EPISODE-distinct-ids", step, message, "an id of its own", id)
        evidence.met("EPISODE-one-id", episode.id is not None and not episode.kept_step(0))
        evidence.met("EPISODE-distinct-ids", len(self._episodes) > 1)
        episode.id = id

    def can_name(self, step: FedStep) -> bool:
        """Whether the step's handle is sure to name no other step now.

        After a write, that takes more handles than slots, none of them reused. Reuse breaks only a
        SHOULD, so nothing that follows from it may break a MUST.
        """
        proven = not self._reuses_handles and self._has_more_handles_than_slots()
        return step.handle is not None and (proven or step.handle_age == self._writes)

    def _has_more_handles_than_slots(self) -> bool:
        return len(self._steps) > self._evidence.ledger.retention.capacity

    def _judge_handle(self, handle: int, step: FedStep) -> None:
        evidence, owner = self._evidence, self._steps.get(handle, step)
        if owner is not step and (owner.handle, owner.handle_age) == (handle, self._writes):
            message = f"Steps {owner} and {step} share a step_id."
            evidence.fail("STORE-step-id", step, message, "an id of its own", handle)
        elif evidence.ledger.config.priority:  # Without updates, a reused handle does no harm.
            self._judge_freshness(handle, step, owner)
        self._steps[handle], step.handle, step.handle_age = step, handle, self._writes
        evidence.met("STORE-step-id", len(self._steps) > 1)

    def _judge_freshness(self, handle: int, step: FedStep, owner: FedStep) -> None:
        if owner is not step:
            self._reuse(step, f"Step {step} has the step_id that {owner} had.", "a new id", handle)
        elif step.handle not in (None, handle):
            self._reuse(step, f"The step_id of {step} has changed.", step.handle, handle)
        self._evidence.met("PRIORITY-fresh-handles", self._has_more_handles_than_slots())

    def _reuse(self, step: FedStep, message: str, allowed: object, handle: int) -> None:
        self._reuses_handles = True
        self._evidence.fail("PRIORITY-fresh-handles", step, message, allowed, handle)
        self._evidence.excuse("handles are reused", "PRIORITY-late-update")
