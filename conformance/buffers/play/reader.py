"""The reads of a history: each draws from the backend and hands the result to the judges."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from replayspec.conformance.buffers.evidence import Evidence
from replayspec.conformance.buffers.history import History, Measure, Sample, Sequences
from replayspec.conformance.buffers.judges.batches import BatchJudge, Outcome
from replayspec.conformance.buffers.judges.coverage import Coverage, judge_declared_relabelling
from replayspec.conformance.buffers.judges.episodes import EpisodeJudge, read_episode
from replayspec.conformance.buffers.judges.frequencies import Frequencies
from replayspec.conformance.buffers.judges.ids import Ids
from replayspec.conformance.buffers.judges.order import Repeats, judge_env_independence
from replayspec.conformance.buffers.judges.sequences import SequenceJudge
from replayspec.conformance.buffers.play.columns import Columns, read_batch
from replayspec.conformance.buffers.play.driver import Driver

# Few sizes, since some backends compile for each.
_TINY, _PAIR, _SMALL, _SEQUENCES, _BATCH, _HUGE = 1, 2, 4, 16, 64, 512
_LOOKUPS, _SCRIBBLED_SINGLES = 8, 12
# Enough to tell draws without replacement, of which each batch would hold every step once.
_WHOLE_BUFFER_BATCHES = 128
# Where a whole episode shares a goal, each batch shows only one.
_EPISODE_GOALS = 4
# Sorted batches of two steps agree by luck about once in 14.
_AGREEMENTS_BY_LUCK = 14

Draw = Callable[..., list[Outcome] | None]


class Reader:
    """Reads one buffer."""

    def __init__(self, evidence: Evidence, history: History, driver: Driver) -> None:
        self._evidence, self._ledger = evidence, evidence.ledger
        self._history, self._driver = history, driver
        self.ids, self._repeats = Ids(evidence), Repeats(evidence)
        self.last_batch: list[Outcome] | None = None

    def sample(self, call: Sample) -> None:
        """One batch, or as many as it takes to see every likely row."""
        self._judge_len()
        if not self._ledger.chances():
            if self._ledger.retention.is_starved():
                self._ask_in_vain()
            return
        if call.beta is not None:
            self._ledger.note("beta")
        draw = self._rows(call.beta)
        if call.n:
            draw(call.n, watch=True, scale=False)
        elif self._sweep(draw, _BATCH, "SAMPLE-every-step"):
            self._draw_singly(draw)
            draw(_SMALL, watch=True)

    def sequences(self, call: Sequences) -> None:
        """Sequences, until every likely step has been at position `burn_in`."""
        with self._sequences(call) as draw:
            if self._ledger.chances() and self._sweep(draw, _SEQUENCES, "SEQUENCE-start"):
                self._draw_singly(draw)

    def _draw_singly(self, draw: Draw) -> None:
        """One row may be a view of the storage. If it is overwritten, that shows when it recurs."""
        for _ in range(_SCRIBBLED_SINGLES if self._history.scribble == "results" else 1):
            if draw(_TINY, watch=True) is None:
                return

    def measure(self, call: Measure) -> None:
        """Test the frequencies in large batches, and in small ones, where dependence shows."""
        if call.sequences:
            short = self._ledger.profile.sequence_padding == "never"  # More of these fit whole.
            with self._sequences(Sequences(length=1 if short else 2, burn_in=1)) as draw:
                self._measure(call, draw, "SEQUENCE-start")
        else:
            symptom = "PRIORITY-proportional" if self._ledger.config.priority else "SAMPLE-uniform"
            self._measure(call, self._rows(None), symptom)

    def _measure(self, call: Measure, draw: Draw, symptom: str) -> None:
        ledger = self._ledger
        if not ledger.chances() or not ledger.retention.is_certain():
            return
        if ledger.config.num_envs > 1 and (first := draw(_HUGE)):
            judge_env_independence(self._evidence, first)
        counts = {_BATCH: call.draws // _BATCH, _SMALL: call.draws // 80}
        if call.edges:
            counts = {len(ledger.chances()): _WHOLE_BUFFER_BATCHES, _TINY: call.draws // 30}
            counts[_PAIR] = call.draws // 100
        for size, count in counts.items():
            batches = []
            for _ in range(count):
                if (batch := draw(size)) is None:
                    return
                batches.append(batch)
            if batches:
                Frequencies(self._evidence, batches).judge(symptom)

    def episodes(self) -> None:
        """Fetch episodes by the ids that rows gave, list them, and fetch by the listed ids."""
        if not self._ledger.retention.is_certain():
            return
        codebook, judge = self._ledger.codebook, EpisodeJudge(self._evidence, self.ids)
        self._look_up(judge)

        def listing(backend: Any) -> list[Columns]:
            return [read_episode(episode, codebook) for episode in backend.episodes()]

        judge.judge_listing(self._driver.read("episodes", listing, watch=True))
        self._look_up(judge)

    def _look_up(self, judge: EpisodeJudge) -> None:
        if not self._evidence.docket.violations.keys().isdisjoint(_UNTRUSTED_IDS):
            return
        named = [episode for episode in judge.kept if episode.id is not None]
        for episode in named[:: 1 + len(named) // _LOOKUPS]:

            def fetch(backend: Any, id: int | None = episode.id) -> list[Columns]:
                return [read_episode(backend.episode(id), self._ledger.codebook)]

            judge.judge_lookup(self._driver.read("episode", fetch, watch=True)[0], episode)

    def _ask_in_vain(self) -> None:
        """No warm-up rules this state out. `sample` may raise or return anything, but not hang."""

        def ask(backend: Any) -> list[Columns]:
            with suppress(Exception):
                backend.sample(_TINY)
            return []

        self.last_batch = None
        self._driver.read("sample", ask, watch=False)

    def _judge_len(self) -> None:
        retention = self._ledger.retention
        if "len" in self._ledger.profile.features and retention.is_certain():
            actual = self._driver.guarded("len", lambda: len(self._driver.backend))
            if actual != (allowed := len(retention.stored())):
                self._evidence.fail("STORE-len", None, "len is wrong.", allowed, actual)
            self._evidence.met("STORE-len", retention.gone)

    def _sweep(self, draw: Draw, size: int, symptom: str) -> bool:
        """Draw until every likely row has come. Returns whether all were rows that may come."""
        coverage = Coverage(self._evidence, size, symptom)
        at_least = min(len(self._ledger.retention.stored()) // _SMALL, 32) or 1
        if self._ledger.config.hindsight and self._ledger.profile.relabelling == "episode":
            at_least = max(at_least, _EPISODE_GOALS)
        if self._history.twin == "other_seed":
            at_least = _AGREEMENTS_BY_LUCK
        batches = 0
        while batches < at_least or coverage.is_waiting():
            if (outcomes := draw(size, watch=batches == 0, scale=batches > 0)) is None:
                return False
            if batches == 0:
                self._repeats.judge(outcomes)
            coverage.see(outcomes)
            batches += 1
        coverage.judge()
        self._judge_twin()
        return True

    def _judge_twin(self) -> None:
        evidence, ledger, twin = self._evidence, self._ledger, self._driver.twin
        if twin is None:
            return
        if self._history.twin == "other_seed":
            random = ledger.profile.draws == "independent" and not ledger.config.priority
            if random and len(ledger.chances()) > 1 and twin.agrees:
                message = "Two buffers with different seeds draw the same rows."
                evidence.fail("SAMPLE-seeded", None, message, "different batches", "equal ones")
        elif twin.agrees:
            evidence.met("SAMPLE-seeded", len(ledger.chances()) > 1)
        else:
            loaded = "load" in ledger.events
            pair = "The saved and the loaded buffer" if loaded else "Two buffers with one seed"
            message = f"{pair} return different rows."
            evidence.fail("SAMPLE-seeded", None, message, "equal batches", "different ones")

    def _rows(self, beta: float | None) -> Draw:
        judge = BatchJudge(self._evidence, self.ids, self._history.goal_termination)
        keywords = {} if beta is None else {"beta": beta}
        return self._drawing("sample", judge, (), beta, lambda b, n: b.sample(n, **keywords))

    @contextmanager
    def _sequences(self, call: Sequences) -> Iterator[Draw]:
        ledger = self._ledger
        ledger.note("sequence")
        ledger.sequences = call
        yield self._drawing(
            "sample_sequences",
            SequenceJudge(self._evidence, self.ids, call.burn_in),
            (call.burn_in + call.length,),
            None,
            lambda backend, n: backend.sample_sequences(n, call.length, burn_in=call.burn_in),
        )
        ledger.sequences = None
        ledger.events -= {"sequence"}

    def _drawing(
        self,
        method: str,
        judge: BatchJudge,
        axes: tuple[int, ...],
        beta: float | None,
        call: Callable[[Any, int], Any],
    ) -> Draw:
        ledger = self._ledger

        def draw(n: int, watch: bool = False, scale: bool = True) -> list[Outcome] | None:
            def read(backend: Any) -> list[Columns]:
                return [read_batch(call(backend, n), ledger.codebook, ledger.profile, (n, *axes))]

            [columns] = self._driver.read(method, read, watch)
            self.last_batch = judge.judge(columns, beta, scale=scale)
            if self.last_batch:
                judge_declared_relabelling(self._evidence, self.last_batch)
            return self.last_batch

        return draw


# After these, an id that the suite holds may name nothing, and fetching it is not valid input.
_UNTRUSTED_IDS = ("EPISODE-one-id", "EPISODE-distinct-ids")
