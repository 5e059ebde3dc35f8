"""For libraries that store named columns: nested fields under path-like names, and back."""

from collections.abc import Mapping
from typing import Any

from replayspec.spec.config import BufferConfig
from replayspec.spec.tree import Tree, leaves


def layouts(config: BufferConfig) -> dict[str, Tree]:
    """The layout of each argument of `add` that the config describes."""
    names = {"obs": config.obs, "action": config.action, "next_obs": config.obs}
    return {**names, "extras": config.extras}


def flattened(tree: Tree) -> dict[str, Any]:
    """Each leaf under a name such as `obs/pixels`."""
    return {"/".join(path): leaf for path, leaf in leaves(tree)}


def nested(layout: Tree, columns: Mapping[str, Any], prefix: str = "") -> Tree:
    """The columns that `layout` names, in its form."""
    if not isinstance(layout, dict):
        return columns[prefix[:-1]]
    return {key: nested(branch, columns, f"{prefix}{key}/") for key, branch in layout.items()}
