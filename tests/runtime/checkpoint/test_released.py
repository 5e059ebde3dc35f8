"""Pickles that release 0.1.0 wrote still load whole. Running this file under it wrote them."""

import gzip
import operator
import pickle
from pathlib import Path

import numpy as np
import pytest

import replayspec

STORED = Path(__file__).with_name("released")
NUMBER = {"shape": [], "dtype": "int64"}
GOALS = {"state": NUMBER, "achieved_goal": NUMBER, "desired_goal": NUMBER}
SETTINGS = {
    "plain": {},
    "rainbow": {"stack": {"size": 3}, "n_step": 3, "priority": {}, "autoreset": "next_step"},
    "shuffled": {"on_gap": "close", "extras": {"cost": NUMBER}},
    "hindsight": {"obs": GOALS, "hindsight": {}, "n_step": 2},
}


def play(buffer, times):
    """Two envs, of which the first ends an episode at every fifth step."""
    config = buffer.config
    for t in times:
        obs = np.array([t + 10 * (t // 5), 1000 + t])
        frames = [dict.fromkeys(GOALS, x) if config.hindsight else x for x in (obs, obs + 1)]
        extras = dict.fromkeys(config.extras, -obs)
        buffer.add(frames[0], obs, obs / 2, frames[1], [t % 5 == 4, False], [0, 0], extras=extras)
    return buffer


def observe(buffer):
    """What the buffer holds, draws, and makes of further steps, in order."""
    ids = [*buffer.step_ids(0), *buffer.step_ids(1)]
    seen = [buffer.note, buffer.get(ids).to_dict(), [vars(each) for each in buffer.episodes()]]
    # The reference draws by priority in another order than that release did.
    if not (buffer.config.priority and isinstance(buffer, replayspec.ReferenceBuffer)):
        seen.append(buffer.sample(16).to_dict())
    seen.append(play(buffer, range(12, 15)).get(list(buffer.step_ids(0))).to_dict())
    return seen


def write(class_name):
    stored = {}
    for name, settings in SETTINGS.items():
        layout = {"capacity": 16, "num_envs": 2, "obs": NUMBER, "action": NUMBER, "seed": 3}
        config = replayspec.BufferConfig(**layout | settings)
        functions = (operator.sub, operator.eq) if config.hindsight else ()
        buffer = play(getattr(replayspec, class_name)(config, *functions), range(12))
        if config.priority:
            buffer.update_priorities([20, 23], [4, 0.5])
        buffer.note = "an attribute of the user's"
        pickles = pickle.dumps(buffer, 4), pickle.dumps((buffer.get([20]), config), 4)
        stored[name] = (*pickles, as_lists(observe(buffer)))
    (STORED / f"{class_name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))


def as_lists(value):
    if isinstance(value, dict):
        return {key: as_lists(part) for key, part in value.items()}
    if isinstance(value, list):
        return [as_lists(part) for part in value]
    return np.asarray(value).tolist()


@pytest.mark.parametrize("name", SETTINGS)
def test_a_pickled_buffer_goes_on_as_it_did(cls, name):
    stored = pickle.loads(gzip.decompress((STORED / f"{cls.__name__}.pickle.gz").read_bytes()))
    pickled, others, expected = stored[name]
    buffer = pickle.loads(pickled)
    assert type(buffer) is cls
    if np.__version__ >= "2":  # NumPy 1 cannot read these arrays.
        batch, config = pickle.loads(others)
        assert as_lists(batch[:].to_dict()) == as_lists(buffer.get([20]).to_dict())
        rebuilt = cls(config, operator.sub if config.hindsight else None)
        rebuilt.note = buffer.note
        assert as_lists(observe(play(rebuilt, range(12))))[2] == expected[2]
    assert as_lists(observe(buffer)) == expected


if __name__ == "__main__":
    write("Buffer")
    write("ReferenceBuffer")
