"""A home-made buffer with a common bug, the check that finds it, and the fix."""

import numpy as np

import replayspec


class Ring:
    """Saves memory by keeping each observation once: next_obs is the next slot's obs."""

    def __init__(self, config, compute_reward=None):
        self.slots = [{} for _ in range(config.capacity + 1)]
        self.added = 0
        self.generator = np.random.default_rng(0)

    def slot(self, number):
        return self.slots[number % len(self.slots)]

    def add(self, obs, action, reward, next_obs, terminated, truncated):
        # Each argument leads with the env axis, and this buffer has one env.
        step = {"obs": obs, "action": action, "reward": reward, "terminated": terminated}
        self.slot(self.added).update({name: value[0].copy() for name, value in step.items()})
        self.added += 1
        self.slot(self.added).clear()
        self.slot(self.added)["obs"] = next_obs[0].copy()

    def row(self, number):
        return {"next_obs": self.slot(number + 1)["obs"], **self.slot(number)}

    def sample(self, n):
        oldest = max(0, self.added - len(self.slots) + 1)
        rows = [self.row(number) for number in self.generator.integers(oldest, self.added, n)]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}


class FixedRing(Ring):
    """The next episode's first obs overwrites the final one, so that needs a place of its own."""

    def add(self, obs, action, reward, next_obs, terminated, truncated):
        super().add(obs, action, reward, next_obs, terminated, truncated)
        if terminated[0] or truncated[0]:
            self.slot(self.added - 1)["next_obs"] = next_obs[0].copy()


if __name__ == "__main__":
    for buffer_class in (Ring, FixedRing):
        report = replayspec.check(buffer_class)
        print(f"{buffer_class.__name__} {'conforms' if report.conforms else 'does not conform'}")
        for cause in report.causes:
            example = cause.counterexample
            print(f"\n{cause.rules[0]}, {cause.effect}: {cause.message}\n{example.picture}")
            print(f"allowed: {example.allowed}\nactual:  {example.actual}\n")
