"""The files in saved/ are from `save_replay_buffer` of an earlier release. Never rewrite them.

Each holds the first 18 steps of the model that stands beside its name below.
"""

import pickle
from pathlib import Path

import pytest

from tests.integrations.sb3.support import (  # isort: skip  It skips this file without SB3.
    assert_same_rows,
    her_model,
    lengths_of,
    model_of,
    walks,
)

from stable_baselines3.common.vec_env import VecFrameStack

SAVED = Path(__file__).with_name("saved")
MODELS = {
    "plain": lambda: model_of(walks(7, 4), options={"n_steps": 3}),
    "stacked": lambda: model_of(VecFrameStack(walks(7, 4), 3), options={"n_steps": 3, "stack": 3}),
    "her": lambda: her_model(7, 4, options={"n_steps": 3}),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_earlier_releases_file_loads_and_goes_on(name):
    unbroken, model = MODELS[name]().learn(18), MODELS[name]().learn(18)

    model.load_replay_buffer(SAVED / f"{name}.pkl", truncate_last_traj=False)

    assert_same_rows(model, unbroken)
    for each in (model, unbroken):
        each.learn(10, reset_num_timesteps=False)
    assert lengths_of(model) == [7, 7, 4, 4, 4, 2]
    assert_same_rows(model, unbroken)


def test_it_also_loads_without_a_model():
    buffer = pickle.loads((SAVED / "plain.pkl").read_bytes())
    assert (buffer.size(), buffer.pos, buffer.n_steps) == (9, 9, 3)
    assert buffer.sample(500).observations.unique(dim=0).shape == (18, 3)
