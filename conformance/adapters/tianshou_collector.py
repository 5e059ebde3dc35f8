"""tianshou's `Collector`, over its own vector env and buffer."""

from collections.abc import Callable, Sequence
from typing import Any

from tianshou import data
from tianshou.algorithm.algorithm_base import Policy
from tianshou.env import DummyVectorEnv

from replayspec.spec.tree import Array, Tree

COLLECTOR_FEATURES = {
    *("vector_disabled", "collect_episodes", "collect_resets", "collect_close", "collect_random"),
    *("collect_noise", "collect_extras", "collect_infos", "collect_dicts"),
}
_STEPS_PER_ENV = 1024  # Its collector reads each finished episode back, so all of one must fit.


def plain(value: Any) -> Tree:
    """A nested `Batch` as nested dicts."""
    return {k: plain(v) for k, v in value.items()} if isinstance(value, data.Batch) else value


class _Policy(Policy):  # type: ignore[misc]
    """A function of observations as a tianshou policy."""

    def __init__(self, act: Callable[[Tree], Any], noise: Any, action_space: Any) -> None:
        super().__init__(action_space, action_bound_method=None)
        self._act, self._noise = act, noise

    def forward(self, batch: Any, state: Any = None) -> Any:
        result = self._act(plain(batch.obs))
        actions, extras = result if isinstance(result, tuple) else (result, {})
        return data.Batch(act=actions, policy=extras)

    def add_exploration_noise(self, act: Array, batch: Any) -> Any:
        return self._noise(act)


class _Relay(data.VectorReplayBuffer):  # type: ignore[misc]
    """The buffer that its collector needs, passing each write on to the suite's."""

    def __init__(self, buffer: Any, info_keys: Sequence[str]) -> None:
        super().__init__(_STEPS_PER_ENV * buffer.config.num_envs, buffer.config.num_envs)
        self._target, self._info_keys = buffer, info_keys

    def add(self, batch: Any, buffer_ids: Array) -> Any:
        self._target.add(
            *map(plain, (batch.obs, batch.act, batch.rew, batch.obs_next)),
            batch.terminated,
            batch.truncated,
            envs=buffer_ids,
            extras=plain(batch.policy) | {key: plain(batch.info[key]) for key in self._info_keys},
        )
        return super().add(batch, buffer_ids)

    def reset(self, keep_statistics: bool = False) -> None:
        self._target.clear()
        super().reset(keep_statistics)


class TianshouCollector:
    """It takes no Gymnasium vector env, so that env's own envs go into a `DummyVectorEnv`."""

    def __init__(
        self,
        env: Any,
        policy: Callable[[Tree], Any],
        buffer: Any,
        exploration_noise: Callable[[Array], Array] | None = None,
        info_keys: Sequence[str] = (),
    ) -> None:
        envs = getattr(env, "envs", [env])
        self._collector = data.Collector(
            _Policy(policy, exploration_noise, envs[0].action_space),
            DummyVectorEnv([lambda each=each: each for each in envs]),
            _Relay(buffer, info_keys),
            exploration_noise=exploration_noise is not None,
        )
        self.reset_env, self.reset = self._collector.reset_env, self._collector.reset
        self.reset_stats, self.close = self._collector.reset_stat, self._collector.close

    def collect(self, **arguments: Any) -> dict[str, Any]:
        """Its statistics under our names."""
        stats = self._collector.collect(**arguments)
        return {
            "n_steps": stats.n_collected_steps,
            "n_episodes": stats.n_collected_episodes,
            "returns": stats.returns,
            "lengths": stats.lens,
        }

    def reset_buffer(self) -> None:
        """As its on-policy trainer does between updates."""
        self._collector.reset_buffer(keep_statistics=True)

    @property
    def stats(self) -> dict[str, int]:
        """Its running totals."""
        return {
            "n_steps": self._collector.collect_step,
            "n_episodes": self._collector.collect_episode,
        }
