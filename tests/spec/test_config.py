"""`BufferConfig`: its values, its errors, its JSON Schema and its files."""

import json
import pickle
import re

import numpy as np
import pytest
from pydantic import ValidationError

from replayspec import BufferConfig
from replayspec.spec.errors import ConfigError
from replayspec.spec.fields import Field
from replayspec.spec.model import MAX_FILE_BYTES, explain

PAIR = {"shape": [2], "dtype": "float32"}
GOALS = {"achieved_goal": PAIR, "desired_goal": PAIR}
LEAST = {"capacity": 10, "obs": PAIR, "action": PAIR}
FULL = {
    **LEAST,
    "obs": {"état": {"inner": PAIR}, **GOALS},
    "extras": {"cost": PAIR},
    "num_envs": 3,
    "seed": 2**80,
    "n_step": 3,
    "stack": {"size": 4, "pad": "zeros", "keys": ["état"]},
    "priority": {"normalize": "batch"},
    "hindsight": {"strategy": "final"},
    "on_gap": "close",
    "autoreset": "next_step",
}
TOML = """capacity = 10  # steps, déjà vu
obs = {shape = [2], dtype = "float32"}

[action]
shape = [2]
dtype = "float32"
"""


def test_defaults():
    config = BufferConfig(**LEAST)
    assert (config.num_envs, config.gamma, config.n_step, config.on_gap) == (1, 0.99, 1, "refuse")
    assert config.stack is config.priority is config.hindsight is config.autoreset is None


def test_derived_values():
    config = BufferConfig(**FULL)
    assert (config.env_capacity, config.lookback) == (3, 3)
    assert config.is_stacked(("état", "inner"))
    assert not config.replace(stack={"size": 2}).is_stacked(("desired_goal",))


def test_it_is_frozen_and_replace_validates():
    config = BufferConfig(**LEAST)
    with pytest.raises(ValidationError, match="frozen"):
        config.capacity = 5
    with pytest.raises(ValueError, match="no room"):
        config.replace(num_envs=11)
    assert (config.replace(capacity=5).capacity, config.capacity) == (5, 10)


def test_numpy_values_are_accepted():
    obs = {"shape": np.zeros((2, 3)).shape, "dtype": np.uint8}
    action = {"shape": [np.int64(2)], "dtype": np.dtype("float32")}
    config = BufferConfig(capacity=np.int64(8), obs=obs, action=action, gamma=np.float32(0.5))
    assert (config.obs, config.action) == (Field(shape=(2, 3), dtype="uint8"), Field(**PAIR))
    assert BufferConfig.model_validate_json(config.model_dump_json()) == config


def test_fields_may_be_named_shape_and_dtype():
    config = BufferConfig(**{**LEAST, "obs": {"shape": PAIR, "dtype": PAIR}})
    assert config.obs == {"shape": Field(**PAIR), "dtype": Field(**PAIR)}


def test_it_survives_json_and_pickle():
    config = BufferConfig(**FULL)
    assert BufferConfig.model_validate_json(config.model_dump_json()) == config
    assert pickle.loads(pickle.dumps(config)) == config


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"capacity": 0}, "^capacity: .*greater than or equal to 1"),
        ({"capacity": 2.5}, "^capacity: .*integer"),
        ({"num_envs": 11}, "^capacity: 10 leaves no room for each of 11 envs"),
        ({"gamma": 1.1}, "^gamma: "),
        ({"gamma": float("nan")}, "^gamma: "),
        ({"n_step": 0}, "^n_step: "),
        ({"seed": -1}, "^seed: "),
        ({"nstep": 3}, "unknown key 'nstep'. Did you mean 'n_step'"),
        ({"priority": {"alfa": 1}}, "^priority: unknown key 'alfa'. Did you mean 'alpha'"),
        ({"priority": {"beta": float("inf")}}, "^priority.beta: "),
        ({"obs": {"shape": [2]}}, "^obs.dtype: Field required"),
        ({"obs": {"shape": [0], "dtype": "bool"}}, "^obs.shape.0: .*greater than 0"),
        ({"obs": {"a": {"b": {"shape": [], "dtype": "object"}}}}, "^obs.a.b.dtype: .*'float32'"),
        ({"stack": {"size": 2, "pad": "zero"}}, "^stack.pad: .*'repeat' or 'zeros'"),
        ({"stack": {"size": 2, "keys": ["a"]}}, "^stack.keys: obs is a single array"),
        ({**FULL, "stack": {"size": 2, "keys": ["etat"]}}, "Did you mean 'état'"),
        ({**FULL, "stack": {"size": 2, "keys": ["desired_goal"]}}, "never stacks goals"),
        ({"obs": GOALS, "hindsight": {}, "stack": {"size": 2}}, "obs holds nothing else"),
        ({"hindsight": {}}, "^hindsight: obs must be a dict with the fields achieved_goal"),
        (
            {"obs": {**GOALS, "desired_goal": {**PAIR, "shape": [3]}}, "hindsight": {}},
            "^hindsight: .*same shape and dtype",
        ),
    ],
)
def test_errors_name_the_field(changes, message):
    with pytest.raises(ValidationError) as raised:
        BufferConfig(**{**LEAST, **changes})
    assert re.search(message, explain(raised.value))


def test_the_schema_describes_every_setting_and_allows_no_other():
    schema = json.loads(json.dumps(BufferConfig.model_json_schema()))
    assert set(schema["required"]) == LEAST.keys()
    assert schema["properties"].keys() == BufferConfig.model_fields.keys()
    for record in [schema, *(part for part in schema["$defs"].values() if "properties" in part)]:
        assert record["additionalProperties"] is False
        assert all(setting["description"] for setting in record["properties"].values())


def test_the_schema_agrees_with_the_model():
    jsonschema = pytest.importorskip("jsonschema")
    validator = jsonschema.Draft202012Validator(BufferConfig.model_json_schema())
    for settings in (LEAST, FULL, BufferConfig(**FULL).model_dump(mode="json")):
        validator.validate(settings)
    for changes in ({"nstep": 3}, {"gamma": 2}, {"obs": {"shape": [2]}}):
        assert not validator.is_valid({**LEAST, **changes})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.toml", TOML), ("A.TOML", TOML), ("a.json", json.dumps(LEAST, indent=1))]
)
def test_files_as_people_save_them(tmp_path, name, text, newline, encoding):
    (tmp_path / name).write_bytes(text.replace("\n", newline).encode(encoding))
    assert BufferConfig.from_file(str(tmp_path / name)) == BufferConfig(**LEAST)


BAD_FILES = [
    ("a.yaml", b"capacity: 1", "must end in .toml or .json"),
    ("a.toml", TOML.encode("utf-16"), "not UTF-8"),
    ("a.toml", TOML.encode("latin-1"), "not UTF-8"),
    ("a.toml", b"capacity = = 1", "line 1"),
    ("a.toml", b"", "capacity: Field required"),
    ("a.toml", TOML.replace("capacity", "capacty").encode(), "Did you mean 'capacity'"),
    ("a.json", b'{"capacity": 1,}', "line 1"),
    ("a.json", b'{"capacity": 1, "capacity": 2}', "'capacity' is given twice"),
    ("a.json", b"[1]", "dictionary"),
    ("a.json", json.dumps({**LEAST, "gamma": float("nan")}).encode(), "gamma: "),
    ("a.json", b"[" * 17 + b"]" * 17, "nested more than 16 deep"),
    ("a.json", b"[" * 100_000, "nested more than 16 deep"),
    ("a.toml", b"a = " + b"[" * 100_000, "nested more than 16 deep"),
    ("a.toml", b"#" * (MAX_FILE_BYTES + 1), "larger than the limit"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES, ids=lambda part: str(part)[:24])
def test_bad_files_are_refused_by_name_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ConfigError, match=f"{name}: .*{message}"):
        BufferConfig.from_file(tmp_path / name)


def test_a_missing_file(tmp_path):
    with pytest.raises(ConfigError, match=r"a\.toml: No such file"):
        BufferConfig.from_file(tmp_path / "a.toml")
