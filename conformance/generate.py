"""Drawing a campaign's cases from Hypothesis, without running them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import hypothesis
from hypothesis import configuration

from replayspec.conformance.subject import Campaign, Case

_CANDIDATES_PER_PICK = 16


def generate(campaign: Campaign, seed: int) -> list[Case]:
    """The campaign's cases. The same seed gives the same ones."""
    cases: list[Case] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=1 + campaign.count * (_CANDIDATES_PER_PICK if campaign.merit else 1),
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(campaign.strategy())
    def collect(case: Case) -> None:
        cases.append(case)

    with _scratch_home():
        collect()
    if campaign.merit:
        cases.sort(key=campaign.merit)
    # The first case is the strategy's simplest, whatever the seed.
    return cases[-campaign.count :]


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
