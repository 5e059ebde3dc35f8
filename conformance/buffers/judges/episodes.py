"""EPISODE: whole episodes, as `episode(id)` and `episodes()` return them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.judges.ids import Ids
from replayspec.conformance.buffers.judges.stored import judge_dtype
from replayspec.conformance.buffers.model.records import FedEpisode, FedStep
from replayspec.conformance.buffers.model.values import Codebook, Part, widest
from replayspec.conformance.buffers.play.columns import Columns
from replayspec.conformance.kit.arrays import Malformed, column, lookup

_SCALARS = ("id", "env", "t_start", "terminated", "truncated")


def read_episode(result: Any, codebook: Codebook) -> Columns:
    """An episode's fields. Their lengths are left to be judged."""
    columns: Columns = {(name,): column(result, (name,), ()) for name in _SCALARS}
    columns["rewards",] = column(result, ("rewards",), None)
    fields = {"observations": codebook.obs, "actions": codebook.action, "extras": codebook.extras}
    if codebook.config.lookback and lookup(result, "earlier_frames") is not None:
        fields["earlier_frames"] = codebook.obs
    for name, parts in fields.items():
        for part in parts:
            array = columns[name, *part.path] = column(result, (name, *part.path), None)
            if array.ndim == 0 or array.shape[1:] != part.field.shape:
                raise Malformed(
                    f"returned {name} in the shape {array.shape}, "
                    f"not as single values of the shape {part.field.shape} along a time axis."
                )
    return columns


@dataclass
class EpisodeJudge:
    """Judges the episodes of one buffer for as long as nothing is written."""

    evidence: Evidence
    ids: Ids

    def __post_init__(self) -> None:
        self.kept: dict[FedEpisode, list[FedStep]] = {}
        for step in self.evidence.ledger.retention.held():
            self.kept.setdefault(step.episode, []).append(step)

    def judge_listing(self, listed: Sequence[Columns]) -> None:
        """Every episode with a kept step, once."""
        found = [self._identify(columns) for columns in listed]
        if Counter(found) != Counter(self.kept.keys()):
            allowed = " ".join(episode.name for episode in list(self.kept)[:40])
            actual = " ".join(episode.name if episode else "?" for episode in found[:40])
            message = "episodes() lists the wrong episodes."
            self.evidence.fail("EPISODE-listing", None, message, allowed, actual or "none")
            return
        self.evidence.met("EPISODE-listing", len(found) > 1)
        for columns, episode in zip(listed, found, strict=True):
            if episode:
                self.ids.judge_episode_id(columns["id",].item(), episode, self.kept[episode][0])
                self._judge_contents(columns, episode)

    def judge_lookup(self, columns: Columns, episode: FedEpisode) -> None:
        """What `episode(id)` returned for this episode's id."""
        found, id = self._identify(columns), columns["id",].item()
        if (found and found is not episode) or id != episode.id:
            self.evidence.fail(
                "EPISODE-lookup",
                self.kept[episode][0],
                f"episode({episode.id}) returned another episode.",
                f"episode {episode.name}, with id {episode.id}",
                f"episode {found.name if found else '?'}, with id {id}",
            )
            return
        self.evidence.met("EPISODE-lookup", len(self.evidence.ledger.episodes) > 1)
        self._judge_contents(columns, episode)

    def _identify(self, columns: Columns) -> FedEpisode | None:
        ledger = self.evidence.ledger
        codebook = ledger.codebook
        name, parts = (
            ("actions", codebook.action)
            if codebook.zeros
            else ("observations", codebook.frame_parts)
        )
        for number in self._numbers(columns, name, widest(parts)):
            if number is not None and number in ledger.frames:
                # Two copies from one episode share frames, but no step.
                step = ledger.steps.get(number)
                return step.episode if step else ledger.frames[number][0]
        return None

    def _numbers(self, columns: Columns, name: str, part: Part) -> list[int | None]:
        array = judge_dtype(self.evidence, name, columns[name, *part.path], part)
        return [self.evidence.ledger.codebook.read(part, value.tobytes()) for value in array]

    def _judge_contents(self, columns: Columns, episode: FedEpisode) -> None:
        evidence, codebook, steps = self.evidence, self.evidence.ledger.codebook, self.kept[episode]
        first, last = steps[0], steps[-1]
        frames = episode.frames[first.t : last.t + 2]
        self._judge_run("EPISODE-contents", columns, "observations", codebook.obs, frames, first)
        self._judge_run("EPISODE-contents", columns, "actions", codebook.action, frames[:-1], first)
        self._judge_run("EPISODE-contents", columns, "extras", codebook.extras, frames[:-1], first)
        allowed: dict[str, Any] = {
            "env": episode.env,
            "t_start": first.t,
            "terminated": last.terminated,
            "truncated": last.truncated,
            "rewards": [codebook.reward(step.number) for step in steps],
        }
        for name, value in allowed.items():
            if not np.array_equal(columns[name,], value):
                message = f"Episode {episode.name} has the wrong {name}."
                # A copy's own t is the one thing here that `update` has a rule for.
                is_past = name == "t_start" and episode.copied
                symptom = "UPDATE-history" if is_past else "EPISODE-contents"
                evidence.fail(symptom, first, message, value, columns[name,].tolist())
        evidence.met("UPDATE-history", 0 not in episode.steps)
        evidence.met("EPISODE-contents", first.t > 0)

        earlier = episode.frames[max(0, first.t - codebook.config.lookback) : first.t]
        if ("earlier_frames", *codebook.obs[0].path) in columns:
            stacked = [part for part in codebook.obs if part.stacked]
            self._judge_run(
                "EPISODE-earlier-frames", columns, "earlier_frames", stacked, earlier, first
            )
            evidence.met("EPISODE-earlier-frames", earlier)
        elif earlier:
            evidence.excuse("episodes have no earlier_frames", "EPISODE-earlier-frames")

    def _judge_run(
        self,
        symptom: str,
        columns: Columns,
        name: str,
        parts: list[Part],
        numbers: list[int],
        first: FedStep,
    ) -> None:
        ledger = self.evidence.ledger
        for part in parts:
            array = judge_dtype(self.evidence, name, columns[name, *part.path], part)
            if array.tobytes() != b"".join(map(part.spell, numbers)):
                actual = self._numbers(columns, name, part)
                self.evidence.fail(
                    symptom,
                    first,
                    f"Episode {first.episode.name} has the wrong {'.'.join((name, *part.path))}.",
                    ", ".join(map(ledger.frame_name, numbers[:40])) or "none",
                    ", ".join(map(ledger.frame_name, actual[:40])) or "none",
                )
