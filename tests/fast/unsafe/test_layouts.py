"""A Python or NumPy that keeps things elsewhere is refused before any kernel runs."""

import ctypes

import pytest

from replayspec import Buffer
from replayspec.fast.unsafe import layouts
from replayspec.spec.errors import ConfigError
from tests.runtime.support import config


def swapped(header, first, second):
    names = {first: second, second: first}
    fields = [(names.get(name, name), kind) for name, kind in header._fields_]
    return type("Swapped", (ctypes.Structure,), {"_fields_": fields})


@pytest.mark.parametrize(
    ("name", "wrong", "message"),
    [
        ("TYPE_AT", layouts.TYPE_AT - 8, "an object's type"),
        ("PAYLOAD_AT", layouts.PAYLOAD_AT - 8, "a tuple's length"),
        ("ITEMS_AT", layouts.ITEMS_AT - 8, "a tuple's items"),
        ("SCALAR_TYPES", (int,), "a scalar's value"),
        ("ArrayHeader", swapped(layouts.ArrayHeader, "data", "base"), "the layout of an array"),
        ("ArrayHeader", swapped(layouts.ArrayHeader, "ndim", "flags"), "the layout of an array"),
        ("ArrayHeader", swapped(layouts.ArrayHeader, "shape", "strides"), "an array's shape"),
        ("DTypeHeader", swapped(layouts.DTypeHeader, "kind", "character"), "layout of a dtype"),
    ],
)
def test_another_layout_is_refused(name, wrong, message, monkeypatch):
    layouts.check_layouts.cache_clear()
    monkeypatch.setattr(layouts, name, wrong)
    with pytest.raises(ConfigError, match=f"Buffer cannot run on Python .*{message}.*ReferenceB"):
        Buffer(config())
