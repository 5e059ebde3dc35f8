"""Playing a history on a backend, with the ledger keeping step."""

from functools import partial
from pathlib import Path
from typing import Any, assert_never

import numpy as np

from replayspec.conformance.buffers import history as calls
from replayspec.conformance.buffers.evidence import Docket, Evidence
from replayspec.conformance.buffers.history import Call, History
from replayspec.conformance.buffers.model.ledger import Ledger
from replayspec.conformance.buffers.model.records import FedStep
from replayspec.conformance.buffers.model.values import Codebook, Task
from replayspec.conformance.buffers.play.driver import Driver
from replayspec.conformance.buffers.play.reader import Reader
from replayspec.conformance.buffers.play.twin import Twin
from replayspec.spec.config import BufferConfig
from replayspec.spec.profile import Profile, options_of
from replayspec.spec.protocol import Factory
from replayspec.spec.rules.registry import RULES


class Player:
    """One buffer under test."""

    def __init__(
        self, factory: Factory, history: History, ledger: Ledger, docket: Docket, folder: Path
    ) -> None:
        self._factory, self._history, self._folder = factory, history, folder
        self._ledger, self._evidence = ledger, Evidence(ledger, docket)
        self._driver = Driver(self._evidence, history)
        self._reader = Reader(self._evidence, history, self._driver)
        config = history.config
        self._excuse_what_is_lacking()
        self._driver.backend = self._build(config)
        if history.twin:
            seed = (config.seed or 0) + (history.twin == "other_seed")
            self._driver.twin = Twin(self._build(config.replace(seed=seed)))

    @classmethod
    def begin(
        cls, factory: Factory, profile: Profile, history: History, docket: Docket, folder: Path
    ) -> "Player":
        """A new buffer for this history."""
        ledger = Ledger(Codebook(history.config, history.zeros), profile.under(history.config))
        return cls(factory, history, ledger, docket, folder)

    @property
    def backend(self) -> Any:
        """The buffer as it is now."""
        return self._driver.backend

    def play(self, call: Call) -> None:
        """Make one call, and judge what it shows."""
        sequences = isinstance(call, calls.Measure) and call.sequences
        if ("sequences" if sequences else call.call) in self._ledger.profile.lacks:
            return
        if isinstance(call, calls.Add | calls.Cut | calls.Clear | calls.Save | calls.Update):
            self._reader.ids.note_write()
        match call:
            case calls.Add():
                self._add(call)
            case calls.Cut():
                self._ledger.close(call.envs or range(self._ledger.config.num_envs))
                self._ledger.note("cut")
                self._driver.write("end_episodes", *([np.array(call.envs)] if call.envs else []))
            case calls.Clear():
                self._ledger.clear()
                self._ledger.note("clear")
                self._excuse_without_a_past("EPISODE-survives-clear")
                self._driver.write("clear")
            case calls.Prioritize():
                self._prioritize(call)
            case calls.Churn():
                self._churn(call)
            case calls.Save():
                self._save(call)
            case calls.Update():
                self._update(call)
            case calls.Sample():
                self._reader.sample(call)
            case calls.Sequences():
                self._reader.sequences(call)
            case calls.Episodes():
                self._reader.episodes()
            case calls.Measure():
                self._reader.measure(call)
            case _:
                assert_never(call)
        self._driver.judge_earlier_results()

    def _excuse_what_is_lacking(self) -> None:
        lacks, options = self._ledger.profile.lacks, options_of(self._ledger.config)
        for rule in RULES.values() if lacks else ():
            lacking, on = lacks.intersection(rule.features), options.intersection(rule.features)
            if lacking and on:
                self._evidence.excuse(f"it lacks {min(lacking)} with {min(on)}", rule.id)

    def _excuse_without_a_past(self, rule: str) -> None:
        if self._ledger.profile.features.isdisjoint(["episode_ids", "episodes", "stack"]):
            self._evidence.excuse("rows show no ids, times or earlier frames", rule)

    def _callbacks(self) -> dict[str, Any]:
        if not (goals := self._ledger.codebook.goals):
            return {}
        task = Task(len(goals[0].field.shape))
        success = {"compute_terminated": task.success} if self._history.goal_termination else {}
        return {"compute_reward": task.reward, **success}

    def _build(self, config: BufferConfig) -> Any:
        if self._history.zeros:  # A reset can then repeat a final frame, though every row is real.
            config = config.replace(autoreset="none")
        return self._driver.guarded("factory", partial(self._factory, config, **self._callbacks()))

    def _add(self, call: calls.Add) -> None:
        config, book = self._ledger.config, self._ledger.codebook
        for steps in self._ledger.add(call):
            numbers = [step.number for step in steps]
            successors = [step.episode.frames[step.t + 1] for step in steps]
            optional = {"envs": np.array(call.envs)} if call.envs else {}
            if config.extras:
                optional["extras"] = book.tree(config.extras, book.extras, numbers)
            self._driver.write(
                "add",
                obs=book.tree(config.obs, book.obs, numbers),
                action=book.tree(config.action, book.action, numbers),
                reward=np.array([book.reward(number) for number in numbers], np.float32),
                next_obs=book.tree(config.obs, book.obs, successors),
                terminated=np.array([step.terminated for step in steps]),
                truncated=np.array([step.truncated for step in steps]),
                **optional,
            )

    def _named(self, steps: list[FedStep]) -> list[FedStep]:
        return [step for step in steps if self._reader.ids.can_name(step)]

    def _prioritize(self, call: calls.Prioritize) -> None:
        retention = self._ledger.retention
        kept = self._named(retention.stored())
        # Only a step that came after a `clear` shows whether the handles then start again.
        gone = self._named(retention.gone) if kept else []
        picks = [
            (steps[place % len(steps)], value)
            for place, value in zip(call.places, call.values, strict=False)
            if (steps := gone if place < 0 else kept)
        ]
        if self._ledger.profile.priority_updates == "last_batch":
            batch = self._reader.last_batch if self._driver.last_method == "sample" else None
            # Each row of the batch needs a value, and takes that of its own position.
            picks = [
                (outcome.step, call.values[row % len(call.values)])
                for row, outcome in enumerate(batch or ())
            ]
            reason = "priorities are set for the last batch only"
            self._evidence.excuse(reason, "PRIORITY-late-update", "PRIORITY-no-drift")
            self._evidence.excuse(reason, "PRIORITY-fresh-handles")
        if picks:
            self._set_priorities(*map(list, zip(*picks, strict=True)))

    def _churn(self, call: calls.Churn) -> None:
        steps = self._named(self._ledger.retention.stored())
        if not steps or self._ledger.profile.priority_updates == "last_batch":
            return
        self._ledger.note("churn")
        generator = np.random.default_rng(call.rounds)
        for _ in range(call.rounds):
            order = generator.permutation(len(steps))
            values = call.spread ** generator.uniform(-1, 1, len(steps))
            self._set_priorities([steps[index] for index in order], values.tolist())
        self._set_priorities(steps, [(1 + i % 3) / call.spread for i in range(len(steps))])

    def _set_priorities(self, steps: list[FedStep], values: list[float]) -> None:
        self._ledger.prioritize(steps, values)
        handles = np.array([step.handle or 0 for step in steps], self._reader.ids.handle_dtype)
        self._driver.update_priorities(handles, np.array(values, np.float64))

    def _save(self, call: calls.Save) -> None:
        driver, path = self._driver, self._folder / "checkpoint.npz"
        if call.then == "original":
            self._ledger.note("save")
        driver.guarded("save", lambda: driver.backend.save(path))
        if call.then != "original":
            self._ledger.note("load")
            self._excuse_without_a_past("SAVE-episodes")
            loaded = driver.guarded("load", lambda: self._factory.load(path, **self._callbacks()))
            driver.twin = Twin(driver.backend) if call.then == "both" else None
            driver.backend = loaded

    def _update(self, call: calls.Update) -> None:
        ledger = Ledger(self._ledger.codebook, self._ledger.profile)
        history, docket = self._history.but(twin=None), self._evidence.docket
        source = Player(self._factory, history, ledger, docket, self._folder)
        source._play_all(*call.source)
        if not self._merge(source):
            return
        going_on = calls.Add(ends="." * ledger.config.num_envs)
        if call.again and "clear" not in ledger.profile.lacks:
            source._play_all(calls.Clear(), *[going_on] * call.again, calls.Sample())
            # A fault in the source's `clear` must not count against `update`.
            if docket.violations or not self._merge(source):
                return
        # The source goes on by one step, which must show in it alone.
        ledger.note("source")
        source._play_all(calls.Sample(), going_on, calls.Sample())

    def _play_all(self, *played: Call) -> None:
        for call in played:
            self.play(call)

    def _merge(self, source: "Player") -> bool:
        """Call `update`, unless the profile leaves open what the source holds."""
        if not source._ledger.retention.is_certain():
            return False
        self._ledger.update(source._ledger)
        self._ledger.note("update")
        self._excuse_without_a_past("UPDATE-history")
        if self._ledger.profile.features.isdisjoint(["episode_ids", "episodes", "priority"]):
            self._evidence.excuse("rows show no ids", "UPDATE-new-ids")
        self._driver.write("update", source.backend)
        return True
