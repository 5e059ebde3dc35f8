"""The Collector beside tianshou's. Run: `pytest benchmarks/collector_speed.py`.

Each round is `ROUND` steps of a trivial vector env, with a policy that returns a constant. Both
collectors get an env that does the same array work, so that neither pays for a loop over envs.
A collector's own cost, with its buffer, is its time less that of `test_env_alone`.
"""

from typing import Any

import gymnasium
import numpy as np
import pytest

from replayspec.fast.buffer import Buffer
from replayspec.refimpl.collect.collector import Collector
from replayspec.spec.config import BufferConfig
from replayspec.spec.tree import Array

ROUND = 200
CAPACITY = 100_000
ENV_COUNTS = [1, 8, 64]
OBSERVATIONS = gymnasium.spaces.Box(0, 1, (17,))
ACTIONS = gymnasium.spaces.Discrete(2)


class Clocks:
    """Envs whose episodes last 100 steps, and end at different times."""

    def __init__(self, count: int) -> None:
        self.t = np.arange(count) * 100 // count
        self.obs = np.zeros((count, 17), np.float32)
        self.reward = np.ones(count)
        self.never = np.zeros(count, bool)

    def tick(self) -> tuple[Array, Array, Array, Array]:
        """One step of every env."""
        self.t += 1
        return self.obs, self.reward, self.t == 100, self.never


class GymnasiumClocks(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """In Gymnasium's default autoreset mode."""

    def __init__(self, count: int) -> None:
        self.metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}
        self.num_envs, self.clocks = count, Clocks(count)
        self.single_observation_space, self.single_action_space = OBSERVATIONS, ACTIONS
        self.action_space = gymnasium.vector.utils.batch_space(ACTIONS, count)

    def reset(self, **options: Any) -> tuple[Array, dict[str, Any]]:
        """The first observations."""
        return self.clocks.obs, {}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """One step, or the reset of an env that has ended."""
        resets = self.clocks.t == 100
        self.clocks.t[resets] = -1
        obs, reward, terminated, truncated = self.clocks.tick()
        return obs, reward * ~resets, terminated, truncated, {}


class TianshouClocks:
    """With the interface of tianshou's vector envs, which its collector resets."""

    is_async = False

    def __init__(self, count: int) -> None:
        self.clocks, self.action_space = Clocks(count), [ACTIONS] * count
        self.infos = np.array([{} for _ in range(count)])

    def __len__(self) -> int:
        return len(self.infos)

    def reset(self, env_id: Any = None) -> tuple[Array, Array]:
        """The first observations of some envs, or of all."""
        if env_id is None:
            return self.clocks.obs.copy(), self.infos.copy()
        self.clocks.t[env_id] = 0
        return self.clocks.obs[env_id], self.infos[env_id]

    def step(self, actions: Any, env_id: Any) -> tuple[Array, Array, Array, Array, Array]:
        """One step of every env."""
        return *self.clocks.tick(), self.infos


@pytest.mark.parametrize("envs", ENV_COUNTS)
def test_env_alone(benchmark: Any, envs: int) -> None:
    """What is not the collector's cost."""
    env = GymnasiumClocks(envs)
    benchmark.group = f"{ROUND} steps of {envs} envs"
    benchmark(lambda: [env.step(None) for _ in range(ROUND)])


@pytest.mark.parametrize("envs", ENV_COUNTS)
def test_replayspec(benchmark: Any, envs: int) -> None:
    """`Collector` into `Buffer`."""
    env, actions = GymnasiumClocks(envs), np.zeros(envs, np.int64)
    buffer = Buffer(BufferConfig.from_env(env, CAPACITY))
    collector = Collector(env, lambda obs: actions, buffer)
    collector.collect(n_step=ROUND * envs, reset_before_collect=True)
    benchmark.group = f"{ROUND} steps of {envs} envs"
    benchmark(collector.collect, n_step=ROUND * envs)


@pytest.mark.parametrize("envs", ENV_COUNTS)
def test_tianshou(benchmark: Any, envs: int) -> None:
    """tianshou's `Collector` into its `VectorReplayBuffer`."""
    data = pytest.importorskip("tianshou.data")
    base = pytest.importorskip("tianshou.algorithm.algorithm_base").Policy
    answer = data.Batch(act=np.zeros(envs, np.int64))
    policy = type("Constant", (base,), {"forward": lambda *given, **options: answer})(ACTIONS)
    collector = data.Collector(
        policy, TianshouClocks(envs), data.VectorReplayBuffer(CAPACITY, envs)
    )
    collector.collect(n_step=ROUND * envs, reset_before_collect=True)
    benchmark.group = f"{ROUND} steps of {envs} envs"
    benchmark(collector.collect, n_step=ROUND * envs)
