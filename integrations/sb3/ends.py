"""Reading how episodes ended from SB3's `done` and `infos`."""

from typing import Any

import numpy as np

from replayspec.spec.errors import InputError
from replayspec.spec.tree import Array, Tree, map_tree

_FINAL = "terminal_observation"


def check_infos(infos: Any, n_envs: int) -> None:
    """Refuse anything but one dict for each env."""
    if isinstance(infos, dict) or not hasattr(infos, "__len__"):
        raise InputError(
            f"infos is a {type(infos).__name__}, but time limits are read from a list of dicts, "
            "one for each env. With a Gymnasium env, pass terminations alone as done, and build "
            "the buffer with handle_timeout_termination=False."
        )
    if len(infos) != n_envs:
        raise InputError(
            f"This buffer was built for {n_envs} envs, but infos has {len(infos)}. "
            "Pass one dict for each env, and load a buffer into a model with as many envs."
        )


def flags(done: Any, infos: Any, has_timeouts: bool) -> tuple[Array, Array]:
    """`terminated` and `truncated`."""
    done = np.asarray(done, bool).reshape(-1)
    truncated = np.zeros_like(done)
    if has_timeouts:
        truncated = done & [bool(info.get("TimeLimit.truncated")) for info in infos]
    return done & ~truncated, truncated


def check_finals(truncated: Array, infos: Any) -> None:
    """Refuse an algorithm's step whose `next_obs`, which is bootstrapped from, is a reset's."""
    for env in np.flatnonzero(truncated).tolist():
        if infos[env].get(_FINAL) is None:
            raise InputError(
                f"Env {env} reached a time limit, but its info has no {_FINAL!r}, so SB3 would "
                "bootstrap from the next episode. Make the VecEnv supply it, or count time limits "
                "as terminations with handle_timeout_termination=False."
            )


def exact_finals(algorithm: Any, ended: Array, infos: Any) -> list[int]:
    """Those of the ended envs whose `next_obs` is the final observation, bit for bit."""
    if _normalizer(algorithm):
        return []
    return [env for env in np.flatnonzero(ended).tolist() if infos[env].get(_FINAL) is not None]


def with_whole_finals(algorithm: Any, next_obs: Tree, done: Array, infos: Any) -> Tree:
    """`next_obs` with the integer fields of final observations as the env gave them.

    `VecNormalize` keeps only the normalized final observation. SB3 undoes that in the env's own
    dtype, which cuts off the fraction.
    """
    if (normalizer := _normalizer(algorithm)) is None:
        return next_obs
    next_obs = map_tree(np.array, next_obs)
    for env in np.flatnonzero(done).tolist():
        if (final := infos[env].get(_FINAL)) is None:
            continue

        def restore(column: Array, value: Array, env: Any = env) -> None:
            if column.dtype.kind in "iu" and np.asarray(value).dtype.kind == "f":
                limits = np.iinfo(column.dtype)
                column[env] = np.rint(value).clip(limits.min, limits.max)

        map_tree(restore, next_obs, normalizer.unnormalize_obs(final))
    return next_obs


def _normalizer(algorithm: Any) -> Any:
    normalizer = algorithm.get_vec_normalize_env()
    return normalizer if normalizer is not None and normalizer.norm_obs else None
