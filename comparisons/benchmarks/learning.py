"""`jofo` and `ddpg` beside Stable-Baselines3: the same networks, batches and numbers of updates."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from stable_baselines3 import DDPG, DQN
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecEnv

from ...formulations.families import find_family
from ...learners import make_env, train
from ...learners.networks import one_thread
from ...learners.table import learner_named
from . import FIRST_SEED, print_table

SLOTS, STEPS = 1500, 6400


class Vectorised(VecEnv):
    """Our own vectorised stepping behind Stable-Baselines3's interface: its quickest set-up.

    For `joint` the devices of one instance are the parallel environments.
    """

    def __init__(self, family: str, **settings: Any) -> None:
        self.family = family
        if family == "joint":
            devices = make_env(family, parallel=True, **settings)
            self.env, count = devices.joint, len(devices.possible_agents)
            spaces = devices.observation_space("device_1"), devices.action_space("device_1")
        else:
            self.env = make_env(family, num_envs=(count := 128), **settings)
            spaces = self.env.single_observation_space, self.env.single_action_space
        super().__init__(count, *spaces)

    def reset(self) -> Any:
        return self.env.reset()[0]

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        if self.family == "partial":
            seen, rewards, ended, _, _ = self.env.step(self.actions)
            return seen, rewards, ended, [{} for _ in seen]
        batches = len(self.env.instance.batch_sizes)
        seen, _, ended, _, info = self.env.step(np.concatenate(np.divmod(self.actions, batches)))
        return (
            self.reset() if ended else seen,
            -info["device_costs"],
            np.full(len(seen), ended),
            [{} for _ in seen],
        )

    def get_attr(self, *_: Any, **__: Any) -> list[Any]:
        return [None] * self.num_envs

    def env_is_wrapped(self, *_: Any, **__: Any) -> list[bool]:
        return [False] * self.num_envs

    close = set_attr = env_method = get_attr


def against_stable_baselines() -> None:
    def rows() -> Iterator[Any]:
        for devices in (10, 50):
            yield _dqn({"preset": "shared", "devices": devices})
        for devices in (12, 24):
            yield _ddpg({"devices": devices})

    header = [
        "learner",
        "devices",
        "mean batch",
        "updates",
        "Stable-Baselines3, s",
        "ours, s",
        "ratio",
    ]
    with one_thread():
        print_table("Training", header, rows())


def _dqn(settings: dict[str, Any]) -> list[Any]:
    """JOFO's batch is the sum of the devices' batches, so ours runs first and sets the other's."""
    entry, generator = learner_named("jofo"), find_family("joint").generator(**settings)
    chosen = entry.settings.read({})
    learner = entry.load()(generator, generator.draw(), chosen)
    sizes, sample = [], learner.mini_batches

    def noting_size(counted: Any, rng: Any) -> Any:
        sizes.append(counted.sum())
        return sample(counted, rng)

    learner.mini_batches = noting_size
    rng, slot, started = np.random.default_rng(FIRST_SEED), 0, time.perf_counter()
    while slot < SLOTS:
        slot += learner.advance(rng, slot, slot / SLOTS)
    ours, env, values = (
        time.perf_counter() - started,
        Vectorised("joint", **settings),
        chosen.model_dump(),
    )
    theirs = DQN(
        "MlpPolicy",
        env,
        batch_size=round(np.mean(sizes)),
        buffer_size=values["buffer"] * env.num_envs,
        learning_starts=(SLOTS - len(sizes)) * env.num_envs,
        target_update_interval=values["target_interval"] * env.num_envs,
        train_freq=1,
        exploration_fraction=values["exploring"],
        policy_kwargs={"net_arch": list(chosen.hidden)},
        device="cpu",
    )
    return _row("jofo", settings, theirs, SLOTS * env.num_envs, len(sizes), ours)


def _ddpg(settings: dict[str, Any]) -> list[Any]:
    """With episodes of several steps, so that ours works out its targets as theirs does."""
    ours = train(
        "ddpg", steps=STEPS, warm_up=0, validation=0, episode=100, **settings
    ).training.seconds
    env, actions = Vectorised("partial", **settings), 3 * settings["devices"]
    theirs = DDPG(
        "MlpPolicy",
        env,
        batch_size=128,
        buffer_size=100_000,
        learning_starts=0,
        gradient_steps=-1,
        action_noise=NormalActionNoise(np.zeros(actions), np.full(actions, 0.1)),
        policy_kwargs={"net_arch": [64, 64]},
        device="cpu",
    )
    return _row("ddpg", settings, theirs, STEPS, STEPS, ours)


def _row(
    name: str, settings: dict[str, Any], theirs: Any, steps: int, updates: int, ours: float
) -> list[Any]:
    started = time.perf_counter()
    theirs.learn(steps)
    seconds = time.perf_counter() - started
    if theirs._n_updates != updates:
        raise RuntimeError(f"an unfair race: {theirs._n_updates} updates against our {updates}")
    return [name, settings["devices"], theirs.batch_size, updates, seconds, ours, seconds / ours]
