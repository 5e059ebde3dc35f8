"""Exporting a buffer as a Minari dataset, and filling a buffer from one."""

from replayspec.spec.errors import needs_extra

with needs_extra("minari", "Minari support"):
    import h5py  # noqa: F401  Minari would miss it only once half a dataset exists.

    from replayspec.integrations.minari.exporting import to_minari
    from replayspec.integrations.minari.importing import config_from_minari, fill_from_minari

__all__ = ["config_from_minari", "fill_from_minari", "to_minari"]
