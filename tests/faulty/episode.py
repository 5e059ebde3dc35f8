"""Faults in ids, times and whole episodes."""

import numpy as np

from replayspec.spec.tree import map_tree, take
from tests.correct.ring import Ring
from tests.correct.whole_episodes import EpisodePool
from tests.faulty.fault import fault


@fault("EPISODE-completes", "episodes")
class IdUsedAsAnIndex(Ring):
    def episode(self, id):
        runs = sorted(self.listed_runs(), key=lambda run: self.data["episode_id"][run[0]])
        return self.episode_at(runs[id - 1])


@fault("STORE-completes", "multi_env")
class EvictingAnOpenEpisodeRaises(EpisodePool):
    def evict(self):
        if next(iter(self.pool)) in {id for id, _ in self.playing.values()}:
            raise KeyError("The episode is not in the index.")
        super().evict()


@fault("EPISODE-one-id", "episode_ids")
class NewIdAtTheWrap(Ring):
    def write(self, slot, step):
        if slot % self.room == 0 and step["t"]:
            step["episode_id"] = self.new_episode_id(step["env"])
            self.open[step["env"]]["episode_id"] = step["episode_id"]
        super().write(slot, step)


@fault("EPISODE-one-id", "episode_ids")
class IdIsTheOldestKeptStep(Ring):
    def read(self, name, slots):
        if name == "episode_id":
            return self.data["step_id"][self.shift(slots, -self.reach(slots)[0])]
        return super().read(name, slots)


@fault("EPISODE-distinct-ids", "episode_ids", "multi_env")
class EpisodeIdsCountedPerEnv(Ring):
    def new_episode_id(self, env):
        return int(self.data["episode_id"][self.newest(env)]) + 1


@fault("EPISODE-distinct-ids", "episode_ids")
class IdIsTheFirstSlot(Ring):
    def new_episode_id(self, env):
        return env * self.room + self.head[env] + 1


@fault("EPISODE-distinct-ids", "episode_ids")
class TruncationKeepsTheId(Ring):
    def new_episode_id(self, env):
        if self.size[env] and self.data["truncated"][self.newest(env)]:
            return self.data["episode_id"][self.newest(env)]
        return super().new_episode_id(env)


@fault("EPISODE-distinct-ids", "episode_ids", "clear")
class ClearRestartsTheIds(Ring):
    def clear(self):
        super().clear()
        if not self.open:
            self.episodes_made = 0


@fault("EPISODE-time", "episode_ids")
class TimeFromTheOldestKeptStep(Ring):
    def read(self, name, slots):
        return self.reach(slots)[0] if name == "t" else super().read(name, slots)


@fault("EPISODE-time", "episode_ids", "n_step")
class TimeOfTheWindowsEnd(Ring):
    def read(self, name, slots):
        return super().read(name, self.window(slots)[:, -1] if name == "t" else slots)


@fault("EPISODE-env", "partial_add")
class EnvIsThePositionInTheCall(Ring):
    def add(self, *step, envs=None, **named):
        super().add(*step, envs=envs, **named)
        for position, env in enumerate(self.listed(envs)):
            self.data["env"][self.newest(env)] = position


@fault("EPISODE-env", "partial_add")
class AssumesEnvsAreSorted(Ring):
    def listed(self, envs):
        return sorted(super().listed(envs))


@fault("EPISODE-lookup", "episodes")
class LookupShiftedByEviction(Ring):
    def episode(self, id):
        runs = sorted(self.listed_runs(), key=lambda run: self.data["episode_id"][run[0]])
        return self.episode_at(runs[(id - 1) % len(runs)])


@fault("EPISODE-contents", "episodes")
class OneObservationShort(Ring):
    def episode_at(self, run):
        return {**super().episode_at(run), "observations": self.read("obs", run)}


@fault("EPISODE-contents", "episodes")
class FinalObservationRepeatedAtTruncation(Ring):
    def episode_at(self, run):
        episode = super().episode_at(run)
        if episode["truncated"]:
            episode["observations"] = self.read("obs", np.append(run, run[-1]))
        return episode


@fault("EPISODE-contents", "episodes")
class WrappedEpisodeInSlotOrder(Ring):
    def episode(self, id):
        slots = np.sort(self.kept())
        return self.episode_at(slots[self.data["episode_id"][slots] == id])


@fault("EPISODE-contents", "episodes")
class CachesOpenEpisodes(Ring):
    def episode(self, id):
        cache = vars(self).setdefault("cache", {})
        run = cache.setdefault(id, self.kept()[self.data["episode_id"][self.kept()] == id])
        still = run[self.data["episode_id"][run] == id]
        return self.episode_at(still) if len(still) else super().episode(id)


@fault("EPISODE-listing", "episodes")
class ListsFinishedEpisodesOnly(Ring):
    def listed_runs(self):
        return [run for run in super().listed_runs() if self.data["last"][run[-1]]]


@fault("EPISODE-listing", "episodes")
class ListsAWrappedEpisodeTwice(Ring):
    def listed_runs(self):
        runs = super().listed_runs()
        return runs + [run for run in runs if run[0] > run[-1]]


@fault("EPISODE-earlier-frames", "episodes", "stack")
class EarlierFramesNewestFirst(Ring):
    def episode_at(self, run):
        episode = super().episode_at(run)
        if episode["earlier_frames"] is not None:
            episode["earlier_frames"] = take(episode["earlier_frames"], slice(None, None, -1))
        return episode


@fault("STORE-spare-flags", "cut")
class CutSetsTruncated(Ring):
    def end_episodes(self, envs=None):
        for env in self.open.keys() & self.listed(envs):
            self.data["truncated"][self.newest(env)] = True
        super().end_episodes(envs)


@fault("EPISODE-cut", "cut", "partial_add", "n_step")
class CutClosesEveryEnv(Ring):
    def end_episodes(self, envs=None):
        super().end_episodes()


@fault("EPISODE-cut", "cut", "n_step")
class WindowsIgnoreCuts(Ring):
    def window_goes_on(self, slots):
        flagged = (self.data["terminated"] | self.data["truncated"])[slots]
        return ~flagged & (slots != self.newest(slots // self.room))


@fault("EPISODE-cut", "cut", "episode_ids")
class CutMissedWithTheCursorAtZero(Ring):
    def end_episodes(self, envs=None):
        super().end_episodes([env for env in self.listed(envs) if self.head[env]])


@fault("EPISODE-survives-clear", "clear", "episode_ids")
class ClearEndsEpisodes(Ring):
    def clear(self):
        super().clear()
        self.open = {}


@fault("EPISODE-survives-clear", "clear", "stack")
class ClearWipesEarlierFrames(Ring):
    def clear(self):
        super().clear()
        for episode in self.open.values():
            episode["earlier"] = map_tree(np.zeros_like, episode["earlier"])
