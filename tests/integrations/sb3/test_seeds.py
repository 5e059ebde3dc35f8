"""As in SB3, NumPy's global generator decides the batches, unless the buffer has its own seed."""

import numpy as np
import pytest

from tests.integrations.sb3.support import drawn, her_model, model_of, sb3, walks  # isort: skip  Or skips.


def places(model, count=50):
    obs = drawn(model, count).observations
    return (obs["observation"] if isinstance(obs, dict) else obs).tolist()


@pytest.mark.parametrize("make", [lambda: model_of(walks()), her_model], ids=["plain", "HER"])
def test_seeding_at_any_time_decides_the_next_batches(make):
    model = make().learn(20)

    def after(seed_it, seed):
        seed_it(seed)
        return places(model), places(model)

    first, second = after(model.set_random_seed, 1)
    assert first != second
    assert (first, second) == after(np.random.seed, 1) != after(model.set_random_seed, 2)


def test_a_resumed_run_draws_by_its_new_seed(tmp_path):
    saved = model_of(walks()).learn(20)
    saved.save(tmp_path / "model")
    saved.save_replay_buffer(tmp_path / "buffer")

    def resumed(seed):
        model = sb3.DQN.load(tmp_path / "model", walks(), seed=seed)
        model.load_replay_buffer(tmp_path / "buffer")
        return places(model)

    assert resumed(1) == resumed(1) != resumed(2)


def test_a_seed_of_its_own_resumes_exactly_and_another_replaces_it(tmp_path):
    saved = model_of(walks(), options={"seed": 1}).learn(20)
    first = places(saved)
    saved.save_replay_buffer(tmp_path / "buffer")

    def resumed(seed, model_seed):
        model = model_of(walks(), options={"seed": seed}, seed=model_seed)
        model.load_replay_buffer(tmp_path / "buffer")
        return places(model)

    assert first != places(saved) == resumed(1, 5) != resumed(2, 5) == resumed(2, 6)


def test_every_row_of_a_batch_is_uniform_and_independent_of_the_others():
    model = model_of(walks(100)).learn(8)
    times = np.array([places(model, 3) for _ in range(6400)], int)[..., 2]
    for earlier, later in ((times[:, 0], times[:, 1]), (times[:, 1], times[:, 2])):
        counts = np.bincount(8 * earlier + later, minlength=64)
        assert ((counts - 100) ** 2 / 100).sum() < 120  # Chi-squared, 63 degrees: p = 2e-5.
