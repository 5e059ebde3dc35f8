"""Judging is a function of what was observed."""

import pickle
from io import BytesIO

import pytest

from replayspec import Profile, ReferenceBuffer
from replayspec.conformance.buffers.judges.panel import judge
from replayspec.conformance.buffers.model.awaited import Awaited
from replayspec.conformance.buffers.model.values import Codebook
from replayspec.conformance.buffers.plan import campaigns
from replayspec.conformance.buffers.play.player import play
from replayspec.conformance.kit.case import Scope
from replayspec.conformance.kit.evidence import Evidence
from replayspec.conformance.kit.guard import Guard
from replayspec.conformance.workers.generate import generate
from replayspec.spec.features import BUFFER_FEATURES
from replayspec.spec.model import Model
from tests.conformance import toys


def frozen(*records):
    """All that they hold. Some remember what they have worked out, which is no change."""

    class Freezer(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, Awaited):
                return repr((list(map(id, value.steps)), list(value.goals.values()), value.draws))
            return id(value) if isinstance(value, Model | Codebook) else None

    stream = BytesIO()
    Freezer(stream).dump(records)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("backend", "features"),
    [(ReferenceBuffer, BUFFER_FEATURES), (toys.StaleRewards, ()), (toys.DropsTerminalSteps, ())],
)
def test_judges_change_neither_the_ledger_nor_the_observations(backend, features):
    profile, guard = Profile(features=set(features)), Guard()
    evidence = Evidence(guard)

    def watched(observed):
        for ledger, observation in observed:
            before = frozen(ledger, observation)
            yield ledger, observation
            assert frozen(ledger, observation) == before

    for campaign in campaigns(Scope(profile, "quick"))[:: 9 if features else 1]:
        history = generate(campaign, seed=0)[0]
        judge(history, watched(play(backend, profile, history, guard)), evidence)

    assert evidence.verdict.met
    assert bool(evidence.verdict.violations) == (backend is not ReferenceBuffer)
