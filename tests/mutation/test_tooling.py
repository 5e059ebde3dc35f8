"""The score means something only if mutants are made and counted rightly."""

from pathlib import Path

import pytest

from tests.mutation.verdicts import Labels, summary

SOURCE = """\
class Ring:
    def slot(self, step: int | None) -> int | None:
        if step is None:
            raise ValueError(1 + 1)
        return (
            step % self.size
        )
"""


def mutants(source):
    pytest.importorskip("cosmic_ray")
    from tests.mutation.mutants import mutants_of

    return list(mutants_of("ring", source))


def test_annotations_messages_and_repeats_are_left_out():
    assert {mutant.name: list(mutant.lines) for mutant in mutants(SOURCE)} == {
        "ring.Ring.slot: if step is not None:": [3],
        "ring.Ring.slot: step // self.size": [5, 6, 7],
    }


def test_a_mutant_has_one_change():
    assert mutants(SOURCE)[-1].source == SOURCE.replace("%", "//")


def test_names_survive_moved_lines():
    assert [m.name for m in mutants(f"\n\n{SOURCE}")] == [m.name for m in mutants(SOURCE)]


def test_the_list_of_survivors_names_modules_that_are_mutated():
    pytest.importorskip("cosmic_ray")
    from tests.mutation.mutants import modules_in

    labels = Labels.read()
    names = [*labels.kinds, *labels.excluded]
    listed = {name.partition(":")[0].partition(".")[0] for name in names}
    assert listed <= modules_in(Path(__file__).parents[2]).keys()


@pytest.mark.parametrize(
    ("caught", "kinds", "passes"),
    [
        (19, {"survivor": "missed"}, True),
        (18, {"survivor": "missed"}, False),
        (1, {"survivor": "equivalent"}, True),
        (1, {"survivor": "unspecified"}, True),
        (99, {}, False),
        (99, {"survivor": "missed", "0": "equivalent"}, False),
        (99, {"survivor": "missed", "gone": "equivalent"}, False),
    ],
)
def test_a_run_needs_the_target_and_an_exact_list(caught, kinds, passes):
    rules = {"survivor": None, **dict.fromkeys(map(str, range(caught)), "STORE-completes")}
    assert summary(rules, kinds)[1] == passes
