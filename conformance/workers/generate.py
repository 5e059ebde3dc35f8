"""Drawing a campaign's cases from Hypothesis, without running them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import hypothesis
from hypothesis import configuration
from hypothesis.strategies import SearchStrategy

from replayspec.conformance.kit.case import Case
from replayspec.conformance.kit.seeds import derive_seed
from replayspec.conformance.kit.subject import Campaign

_CANDIDATES_PER_PICK = 12
_ROUND = 12
"""After about so many cases Hypothesis turns to near copies, to close in on a failure. It hears
of none here, so each round starts afresh."""


def generate(campaign: Campaign, seed: int) -> list[Case]:
    """The campaign's cases. The same seed gives the same ones."""
    if not callable(campaign.strategy):
        return list(campaign.strategy)
    wanted = campaign.count * (_CANDIDATES_PER_PICK if campaign.merit else 1)
    size, strategy = _ROUND, campaign.strategy()
    with _scratch_home():
        cases = [
            case
            for start in range(0, wanted, size)
            for case in _draw(strategy, min(size, wanted - start), derive_seed(seed, start))
        ]
    return sorted(cases, key=campaign.merit)[-campaign.count :] if campaign.merit else cases


def _draw(strategy: SearchStrategy[Case], count: int, seed: int) -> list[Case]:
    cases: list[Case] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=1 + count,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(case: Case) -> None:
        cases.append(case)

    collect()
    return cases[-count:]  # The first is the strategy's simplest, whatever the seed.


@contextmanager
def _scratch_home() -> Iterator[None]:
    """Keep Hypothesis's caches out of the user's folder."""
    before = vars(configuration).get("__hypothesis_home_directory")
    with tempfile.TemporaryDirectory(prefix="replayspec-") as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(before)
