from tests.runtime.support import cls, other_cls  # noqa: F401
