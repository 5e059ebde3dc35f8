"""A campaign's cases do not depend on what Hypothesis happens to enumerate."""

import pytest

from replayspec.conformance.kit.outline import Outline
from replayspec.conformance.kit.subject import Campaign
from replayspec.conformance.workers.generate import generate


@pytest.mark.parametrize("seed", range(3))
def test_listed_cases_are_each_tried_once_and_in_order(seed):
    cases = [Outline(steps, "terminated") for steps in range(300)]
    assert generate(Campaign.of("listed", cases), seed) == cases
