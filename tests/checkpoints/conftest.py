from tests.buffers.support import cls, other_cls  # noqa: F401
