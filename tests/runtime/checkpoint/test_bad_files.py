"""A file that is not a whole checkpoint is refused with the cause, and never misread."""

import gzip
import io
import json
import os
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from replayspec import ReferenceBuffer
from replayspec.spec.errors import CheckpointError
from tests.runtime.support import config

GOOD = Path(__file__).with_name("version_1.npz").read_bytes()
with zipfile.ZipFile(io.BytesIO(GOOD)) as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}
HEADER = json.loads(MEMBERS["replayspec.json"])


@pytest.fixture
def load(tmp_path):
    def load(content, cls=ReferenceBuffer):
        with open(tmp_path / "file", "wb") as file:
            file.write(content)
        try:
            return cls.load(tmp_path / "file")
        finally:
            os.unlink(tmp_path / "file")

    return load


def written(save, *arguments, **keywords):
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def repacked(changes, compression=zipfile.ZIP_STORED):
    """The good file with some members replaced, or left out for `None`, and true checksums."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in {**MEMBERS, **changes}.items():
            if content is not None:
                archive.writestr(name, content)
    return file.getvalue()


def with_header(**changes):
    return repacked({"replayspec.json": json.dumps({**HEADER, **changes})})


def with_config(**changes):
    return with_header(config={**HEADER["config"], **changes})


def with_array(name, values, dtype=None):
    dtype = dtype or np.load(io.BytesIO(MEMBERS[f"{name}.npy"])).dtype
    return repacked({f"{name}.npy": written(np.save, np.array(values, dtype))})


def test_repacking_alone_does_no_harm(load):
    assert len(load(with_array("envs/steps_kept", [0, 3, 3]))) == 6


def test_every_truncation(load):
    for size in [*range(60), *range(60, len(GOOD), 23), *range(len(GOOD) - 30, len(GOOD))]:
        with pytest.raises(CheckpointError, match=r"file is (empty, so it is )?truncated"):
            load(GOOD[:size])


def test_damage_to_any_byte_is_refused_or_changes_nothing(load):
    expected, refusals = load(GOOD).__getstate__(), 0
    # REPLAYSPEC_EVERY_BYTE=1 tries each byte, in some seconds more.
    places = range(0, len(GOOD), 1 if os.environ.get("REPLAYSPEC_EVERY_BYTE") else 7)
    for place in places:
        content = bytearray(GOOD)
        content[place] ^= 1 << place % 8
        try:
            assert load(content).__getstate__() == expected
        except CheckpointError:
            refusals += 1
    assert refusals > len(places) * 0.7  # The rest hit dates and other fields that nothing reads.


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"capacity = 3", "not a checkpoint: it is not a ZIP"),
        (bytes(5000), "not a checkpoint"),
        (pickle.dumps({"a": 1}), "not a checkpoint"),
        (gzip.compress(GOOD), "not a checkpoint"),
        (written(np.save, np.arange(3)), "not a checkpoint"),
        (written(np.savez, obs=np.arange(3)), "not a checkpoint: it is a ZIP file without"),
        (GOOD[:2000] + bytes(500) + GOOD[2500:], "corrupted"),
        (GOOD[:2000] + GOOD[2500:], "corrupted"),
        (GOOD.replace(b"\n", b"\r\n"), "corrupted"),
        (repacked({}, zipfile.ZIP_DEFLATED), "is compressed"),
        (with_header(version=2, new=1), "version 2, which is newer.*Upgrade"),
        (with_header(version=0), "corrupted.*version"),
        (with_header(version="1"), "names no version"),
        (repacked({"replayspec.json": "[]"}), "names no version"),
        (repacked({"replayspec.json": "[" * 10**5}), "not JSON"),
        (repacked({"replayspec.json": b"\xff"}), "not JSON"),
        (repacked({"steps/1/reward.npy": b""}), "does not belong"),
        (repacked({"steps/0/reward.npy": b"\x93NUMPY\x01\x00\x04\x00(((("}), "not a NumPy array"),
        (repacked({"steps/0/mass.npy": MEMBERS["steps/0/mass.npy"][:-8]}), "wrong length"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_foreign_damaged_and_newer_files(load, content, cause):
    with pytest.raises(CheckpointError, match=cause):
        load(content)


def test_any_missing_member(load):
    for name in MEMBERS:
        with pytest.raises(CheckpointError, match=name):
            load(repacked({name: None}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_header(generator=[1, 2, 3]), "generator"),
        (with_header(generator=[1, 2, 3, 2**64]), "generator"),
        (with_header(largest_priority=float("nan")), "largest_priority"),
        (with_header(largest_priority=2), "mass is out of range"),
        (with_config(gamma=2), "gamma"),
        (with_config(capacity=6), "more steps than fit"),
        (with_config(stack={"size": 2}), "open_frames"),
        (with_config(autoreset="none"), "reset-only row"),
        (with_config(obs={"shape": [10**10] * 2, "dtype": "bool"}), "no array can hold"),
        (with_config(priority=None), "mass.npy' does not belong"),
        (with_array("envs/steps_kept", [0, 3, 2]), "more steps than it claims"),
        (with_array("envs/steps_kept", [0, 3, -3]), "steps_kept is out of range"),
        (with_array("envs/steps_added", [4, 9, 2]), "disagree"),
        (with_array("envs/steps_added", [4, 9, 2**60]), "steps_added is out of range"),
        (with_array("envs/episodes_begun", [0, 2, 1]), "disagree"),
        (with_array("envs/episodes_kept", [0, 1, 1]), "more episodes"),
        (with_array("envs/open_t", [4, 3, 0]), "wrong open_t"),
        (with_array("envs/open_t", [4, 2, 9]), "wrong open_t"),
        (with_array("steps/0/starts", [0, 3, 1]), "out of order"),
        (with_array("steps/0/starts", [0, 1, 6]), "out of order"),
        (with_array("steps/0/starts", [-1, 1, 3]), "out of order"),
        (with_array("steps/0/starts", [0, 1, 4]), "belongs to no episode"),
        (with_array("steps/0/t_starts", [6, -1, 6]), "wrong t"),
        (with_array("steps/0/t_starts", [6, 1, 6]), "first_frames"),
        (with_array("steps/0/terminated", [1, 1, 0, 0, 0, 0]), "belongs to no episode"),
        (with_array("steps/0/reward", [np.nan] * 6), "finite"),
        (with_array("steps/0/reward", [0] * 6, "float64"), "reward.npy holds <f8"),
        (with_array("steps/0/mass", [np.nan] * 6), "mass is out of range"),
        (with_array("steps/0/mass", [-1] * 6), "mass is out of range"),
        (with_array("steps/0/action", [0] * 5), r"action.npy holds <i8\[5\]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_true_checksums_that_contradicts_itself(load, cls, content, cause):
    with pytest.raises(CheckpointError, match=cause):
        load(content, cls)


class Payload:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_no_code_runs(load, tmp_path):
    payload = Payload(tmp_path / "ran")
    for content in (pickle.dumps(payload), with_array("steps/0/action", [payload] * 6, object)):
        with pytest.raises(CheckpointError):
            load(content)
    assert not payload.folder.exists()


def claiming_shape(shape):
    description = {"descr": "<f4", "fortran_order": False, "shape": shape}
    header = written(np.lib.format.write_array_header_1_0, description)
    return repacked({"steps/0/reward.npy": header + bytes(24)})


def claiming_member_size(size):
    place = GOOD.index(b"PK\x01\x02") + 20
    return GOOD[:place] + size.to_bytes(4, "little") * 2 + GOOD[place + 8 :]


def claiming_steps(steps):
    counts = written(np.save, np.array([4, steps, steps]))
    header = json.dumps({**HEADER, "config": {**HEADER["config"], "capacity": 3 * steps}})
    members = {"envs/steps_kept.npy": counts, "envs/steps_added.npy": counts}
    return repacked({"replayspec.json": header, **members})


@pytest.mark.parametrize(
    "content",
    [
        claiming_shape((10**9,)),
        claiming_member_size(2**31),
        claiming_steps(10**6),
        with_config(capacity=10**7, num_envs=10**6),
        with_config(capacity=10**15),
        with_config(action={"shape": [10**7], "dtype": "int64"}),
        repacked({"steps/0/reward.npy": bytes(10**7)}, zipfile.ZIP_DEFLATED),
    ],
    ids=["shape", "member", "steps", "envs", "capacity", "field", "zip bomb"],
)
def test_what_is_merely_claimed_is_not_allocated(load, cls, content):
    load(GOOD, cls)  # Compiles.
    tracemalloc.start()
    try:
        with pytest.raises(CheckpointError):
            load(content, cls)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_a_missing_file_is_also_file_not_found(tmp_path):
    for error in (CheckpointError, FileNotFoundError):
        with pytest.raises(error, match=r"No such checkpoint.*absent"):
            ReferenceBuffer.load(tmp_path / "absent")


def test_a_folder(tmp_path):
    with pytest.raises(CheckpointError, match="it is a folder"):
        ReferenceBuffer.load(tmp_path)


def test_a_file_whose_last_frames_look_like_a_checkpoint(load, tmp_path):
    """Cut short, it ends in a ZIP directory: that of the data, which must not be believed."""
    frame = np.frombuffer(GOOD, np.uint8)
    buffer = ReferenceBuffer(config(extras={"x": {"shape": frame.shape, "dtype": "uint8"}}))
    buffer.add(0, 0, 0, 1, False, False, extras={"x": frame})
    buffer.save(tmp_path / "outer")
    content = (tmp_path / "outer").read_bytes()
    with pytest.raises(CheckpointError, match="truncated"):
        load(content[: content.index(GOOD) + len(GOOD) + 10])
