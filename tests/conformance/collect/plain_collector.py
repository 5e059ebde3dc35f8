"""A correct collector that shares no code with ours, and differs from it wherever it may.

It steps and stores env by env, gives the odd episodes to the last envs, restarts its totals with
`reset_before_collect`, and reports dicts. The small methods are where the faulty ones differ.
"""

import numpy as np

from replayspec import BufferConfig, Profile
from replayspec.spec.features import COLLECT_FEATURES
from replayspec.spec.tree import map_tree, stack, take


class PlainCollector:
    profile = Profile(features=set(COLLECT_FEATURES))
    from_env = BufferConfig.from_env

    @classmethod
    def collector(cls, *parts, **options):
        return cls(*parts, **options)

    def __init__(self, env, policy, buffer, exploration_noise=None, info_keys=()):
        self.env, self.policy, self.buffer = env, policy, buffer
        self.noise, self.info_keys = exploration_noise, info_keys
        self.mode = env.metadata["autoreset_mode"].value if hasattr(env, "num_envs") else None
        self.envs = range(buffer.config.num_envs)
        self.obs, self.closed = None, False
        self.check_backend()
        self.reset_stats()

    def check_backend(self):
        if "partial_add" not in self.buffer.profile.features:
            raise ValueError("The buffer must take one env at a time.")

    def check_state(self):
        if self.obs is None or self.closed:
            raise RuntimeError("Reset first, and do not close.")

    def reset_env(self):
        self.obs = self.split(self.env.reset()[0])
        self.waiting = [False for _ in self.envs]
        self.history = [[obs] for obs in self.obs]
        self.forget_rewards()
        self.cut()

    def forget_rewards(self):
        self.rewards = [[] for _ in self.envs]

    def cut(self):
        self.buffer.end_episodes()

    def reset_buffer(self):
        self.buffer.clear()

    def reset_stats(self):
        self.stats = {"n_steps": 0, "n_episodes": 0}

    def reset(self):
        self.reset_env()
        self.reset_buffer()
        self.reset_stats()

    def close(self):
        self.closed = True
        self.env.close()

    def split(self, obs):
        obs = map_tree(np.array, obs)
        return [take(obs, env) for env in self.envs] if self.mode else [obs]

    def collect(self, n_step=None, n_episode=None, random=False, reset_before_collect=False):
        if reset_before_collect and not self.closed:
            self.reset_env()
            self.reset_stats()
        self.check_state()
        self.n_episode, self.steps, self.episodes = n_episode, 0, []
        self.old = [bool(rewards) for rewards in self.rewards]
        self.quota = self.shares(n_episode or 0)
        while self.goes_on(n_step, n_episode):
            self.step(*self.act(random))
        report = self.report()
        self.stats = {name: total + report[name] for name, total in self.stats.items()}
        return report

    def shares(self, n_episode):
        return [(n_episode + env) // len(self.envs) for env in self.envs]

    def goes_on(self, n_step, n_episode):
        return self.steps < n_step if n_step else len(self.episodes) < n_episode

    def report(self):
        returns, lengths = list(map(sum, self.episodes)), list(map(len, self.episodes))
        counts = {"n_steps": self.steps, "n_episodes": len(returns)}
        return {
            **counts,
            "returns": returns,
            "lengths": lengths,
            "std_return": np.std(returns or 0),
        }

    def act(self, random):
        answer = self.policy(stack([self.seen(env) for env in self.envs]))
        actions, extras = answer if isinstance(answer, tuple) else (answer, {})
        if random:
            return np.atleast_1d(self.env.action_space.sample()), extras
        return self.noise(actions) if self.noise else actions, extras

    def is_stack(self, obs):
        return np.ndim(obs["where"] if isinstance(obs, dict) else obs) == 2

    def seen(self, env):
        config, frames = self.buffer.config, self.history[env]
        if not config.stack or self.is_stack(self.obs[env]):
            return self.obs[env]
        pad = map_tree(np.zeros_like, frames[0]) if config.stack.pad == "zeros" else frames[0]
        return stack(([pad] * config.stack.size + frames)[-config.stack.size :])

    def frame(self, obs):
        return take(obs, -1) if self.is_stack(obs) else obs

    def step(self, actions, extras):
        obs, *results, info = self.env.step(actions if self.mode else actions[0])
        reward, terminated, truncated = map(np.atleast_1d, results)
        for env, after in enumerate(self.split(obs)):
            if self.waiting[env]:
                self.only_reset(env, after)
                continue
            done = terminated[env] or truncated[env]
            final, own = self.outcome(env, after, info, done)
            infos = {key: self.info(own[key], env) for key in self.info_keys}
            row = {"obs": self.frame(self.obs[env]), "next_obs": self.frame(final)}
            row |= {"action": actions[env], "reward": reward[env]}
            row |= {"terminated": terminated[env], "truncated": truncated[env]}
            self.store(env, {**row, "extras": {**take(extras, env), **infos}})
            self.steps += 1
            self.rewards[env].append(reward[env])
            self.obs[env] = after
            self.history[env].append(after)
            if done:
                self.finish(env, truncated[env])
                self.restart(env, after)

    def outcome(self, env, after, info, done):
        if done and self.mode == "SameStep":
            return info["final_obs"][env], info["final_info"]
        return after, info

    def info(self, value, env):
        if not self.mode:
            return value
        if isinstance(value, dict):
            return {key: self.info(part, env) for key, part in value.items() if key[0] != "_"}
        return value[env]

    def store(self, env, row):
        self.buffer.add(**stack([row]), envs=[env])

    def finish(self, env, truncated):
        if not self.n_episode or self.counts(env):
            self.episodes.append(self.rewards[env])
            self.quota[env] -= 1
        self.rewards[env], self.old[env] = [], False

    def counts(self, env):
        return self.quota[env] > 0 and not self.old[env]

    def restart(self, env, after):
        if self.mode == "NextStep":
            self.waiting[env] = True
        elif self.mode == "SameStep":
            self.begin(env, after)
        else:
            options = {"reset_mask": np.array(self.envs) == env} if self.mode else None
            self.begin(env, self.split(self.env.reset(options=options)[0])[env])

    def only_reset(self, env, first):
        self.begin(env, first)

    def begin(self, env, first):
        self.obs[env], self.history[env], self.waiting[env] = first, [first], False
