"""`env_policy` must make the decision that the library's own roll-out of a model makes."""

import pickle
from functools import partial

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from offgap.comparisons import compare
from offgap.formulations import InputError, generate
from offgap.learners import env_policy, make_env
from offgap.solvers import solve
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
    sync_envs_normalization,
)

SETTINGS = {
    "joint": {"preset": "congested", "devices": 4, "cells": 3, "slots": 6},
    "partial": {"devices": 3, "cells": 2},
}


def unseen(family, **changes):
    return [generate(family, seed=seed, **SETTINGS[family] | changes) for seed in range(3)]


def vectorised(env):
    return DummyVecEnv([lambda: env])


def normalised(env, **options):
    return VecNormalize(vectorised(env), **options)


def trained(algorithm, env, policy="MlpPolicy"):
    options = {"policy_kwargs": {"net_arch": [16]}, "seed": 0, "device": "cpu"}
    if algorithm is SAC:
        return SAC(policy, env, buffer_size=50, learning_starts=18, **options).learn(20)
    if algorithm is RecurrentPPO:
        policy, options["policy_kwargs"]["lstm_hidden_size"] = "MlpLstmPolicy", 8
    return algorithm(policy, env, n_steps=16, batch_size=16, n_epochs=1, **options).learn(32)


def own_cost(model, env):
    """The cost of one episode, by the library's own evaluation."""
    if isinstance(env, VecEnvWrapper) and model.get_vec_normalize_env():
        sync_envs_normalization(model.get_env(), env)
        normaliser = env if isinstance(env, VecNormalize) else env.venv
        normaliser.training = normaliser.norm_reward = False
    evaluate = evaluate_masked if isinstance(model, MaskablePPO) else evaluate_policy
    return -evaluate(model, env, n_eval_episodes=1, warn=False)[0]


def own_costs(model, family, wrap):
    return [own_cost(model, wrap(make_env(instance))) for instance in unseen(family)]


def costs(method, family):
    return pytest.approx([solve(instance, method).cost for instance in unseen(family)], rel=1e-6)


def reloaded(model, folder, **options):
    model.save(folder / "model.zip")
    return type(model).load(folder / "model.zip", device="cpu", **options)


def with_slot(env):
    return wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 99), flatten=False)


def first_cell_only(env):
    """Its function holds on to the environment, as users' functions often do."""
    forbidden = np.append(np.tile([False, False, True, True], 4), np.zeros(44, bool))
    return ActionMasker(env, lambda _: env.action_masks() & ~forbidden)


@pytest.mark.parametrize(
    ("algorithm", "family", "wrap"),
    [
        (MaskablePPO, "joint", vectorised),
        (MaskablePPO, "joint", first_cell_only),
        (MaskablePPO, "joint", normalised),
        (RecurrentPPO, "joint", vectorised),
        (RecurrentPPO, "joint", normalised),
        (PPO, "joint", lambda env: VecFrameStack(normalised(env), 3)),
        (PPO, "joint", lambda env: VecNormalize(VecFrameStack(vectorised(env), 2, "first"))),
        (PPO, "joint", lambda env: VecNormalize(VecFrameStack(vectorised(with_slot(env)), 2))),
        (PPO, "joint", lambda env: wrappers.FrameStackObservation(env, 2)),
        (PPO, "joint", lambda env: wrappers.TransformObservation(env, lambda x: 4 - x, None)),
        (PPO, "partial", lambda env: normalised(wrappers.FlattenObservation(env), clip_obs=1)),
        (PPO, "partial", lambda env: wrappers.RescaleAction(env, np.float32(-9), np.float32(1))),
        (SAC, "partial", normalised),
    ],
)
def test_a_model_plays_as_in_its_own_roll_out(algorithm, family, wrap, tmp_path):
    env = wrap(make_env(family, **SETTINGS[family]))
    is_dict = isinstance(env.observation_space, gymnasium.spaces.Dict)
    model = trained(algorithm, env, "MultiInputPolicy" if is_dict else "MlpPolicy")
    expected = own_costs(model, family, wrap)
    method = env_policy(model)
    assert costs(method, family) == expected
    assert costs(method, family) == expected  # so playing has changed no state
    assert costs(cloudpickle.loads(cloudpickle.dumps(method)), family) == expected
    assert costs(env_policy(reloaded(model, tmp_path, env=env)), family) == expected
    if not model.get_vec_normalize_env():
        assert costs(env_policy(reloaded(model, tmp_path), wrap=wrap), family) == expected
        assert costs(env_policy(model.policy, wrap=wrap), family) == expected


@pytest.mark.parametrize("algorithm", [MaskablePPO, RecurrentPPO])
def test_masks_and_memory_matter_to_these_models(algorithm):
    model = trained(algorithm, make_env("joint", **SETTINGS["joint"]))
    careless = env_policy(lambda seen: model.predict(seen, deterministic=True)[0])
    assert costs(careless, "joint") != own_costs(model, "joint", vectorised)
    assert costs(env_policy(model.predict), "joint") == own_costs(model, "joint", vectorised)


@pytest.mark.parametrize(
    ("algorithm", "family"), [(PPO, "joint"), (PPO, "partial"), (SAC, "partial")]
)
def test_a_loaded_model_needs_its_statistics(algorithm, family, tmp_path):
    plain = partial(make_env, family, **SETTINGS[family])
    model = trained(algorithm, env := normalised(plain()))
    env.save(file := tmp_path / "statistics")
    expected, loaded = own_costs(model, family, normalised), reloaded(model, tmp_path)
    with pytest.raises(InputError, match="pass normalise="):
        solve(unseen(family)[0], env_policy(loaded))
    with pytest.raises(InputError, match="no statistics"):
        env_policy(loaded, normalise=normalised(plain()))
    with pytest.raises(InputError, match="takes an object"):
        env_policy(loaded, normalise=file)
    before = env.obs_rms.count
    for given in (
        env,
        VecNormalize.load(file, vectorised(plain())),
        pickle.loads(file.read_bytes()),
    ):
        method = cloudpickle.loads(cloudpickle.dumps(env_policy(loaded, normalise=given)))
        assert costs(method, family) == expected
        assert given.obs_rms.count == before and given.training
    method = env_policy(loaded, wrap=lambda env: VecNormalize.load(file, vectorised(env)))
    assert costs(method, family) == expected

    for env in (plain(), normalised(plain(), norm_obs=False)):
        loaded = reloaded(trained(algorithm, env), tmp_path)
        assert costs(env_policy(loaded), family) == own_costs(loaded, family, vectorised)


def test_gymnasiums_normalisation_is_copied_and_frozen(tmp_path):
    logged = Monitor(make_env("joint", **SETTINGS["joint"]), str(log := tmp_path / "monitor.csv"))
    model = trained(PPO, env := wrappers.NormalizeObservation(logged))

    def frozen(fresh, updates=False):
        wrapper = wrappers.NormalizeObservation(fresh)
        wrapper.obs_rms, wrapper.update_running_mean = env.obs_rms, updates
        return wrapper

    expected, before = own_costs(model, "joint", frozen), (env.obs_rms.count, log.read_text())
    loaded = reloaded(model, tmp_path)
    assert costs(env_policy(model), "joint") == expected
    assert costs(env_policy(loaded, wrap=partial(frozen, updates=True)), "joint") == expected
    assert (env.obs_rms.count, log.read_text()) == before
    for wrap, message in [(None, "pass wrap="), (wrappers.NormalizeObservation, "no statistics")]:
        with pytest.raises(InputError, match=message):
            solve(unseen("joint")[0], env_policy(loaded, wrap=wrap))
    runs = compare(unseen("joint"), [env_policy(model)], gap=0.1, jobs=1)
    assert runs["cost"].tolist() == pytest.approx(expected)


class FirstDevice(gymnasium.Env):
    """The first device learns, and the others stay idle."""

    def __init__(self):
        self.all = make_env("joint", parallel=True, **SETTINGS["joint"])
        self.observation_space = self.all.observation_space("device_1")
        self.action_space = self.all.action_space("device_1")

    def reset(self, *, seed=None, options=None):
        seen, self.infos = self.all.reset(seed=seed)
        return seen["device_1"], {}

    def step(self, action):
        actions = dict.fromkeys(self.all.agents, 0) | {"device_1": action}
        *outcome, self.infos = self.all.step(actions)
        return *(each["device_1"] for each in outcome), {}

    def action_masks(self):
        return self.infos["device_1"]["action_mask"].astype(bool)


@pytest.mark.parametrize("algorithm", [MaskablePPO, RecurrentPPO])
def test_each_device_has_its_own_mask_and_memory(algorithm):
    model = trained(algorithm, normaliser := normalised(FirstDevice()))
    expected = []
    for instance in unseen("joint"):
        env, state, cost = make_env(instance, parallel=True), None, 0
        seen, infos = env.reset()
        while env.agents:
            masks = np.array([info["action_mask"] for info in infos.values()])
            more = {"action_masks": masks} if algorithm is MaskablePPO else {}
            rows = normaliser.normalize_obs(np.array(list(seen.values())))
            actions, state = model.predict(rows, state, deterministic=True, **more)
            seen, rewards, _, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
            cost -= sum(rewards.values())
        expected.append(cost)
    assert costs(env_policy(model, parallel=True), "joint") == expected


def test_a_function_that_asks_for_masks_gets_them():
    def last_cell_in_range(row, action_mask):
        return np.flatnonzero(action_mask[::11])[-1] * 11

    instance = unseen("joint")[0]
    place = solve(instance, env_policy(last_cell_in_range, parallel=True)).decision.place
    assert (place == (instance.reachable * np.arange(4)).max(axis=-1)).all()


def test_wrappers_in_a_subprocess_must_be_passed():
    def wrap(env):
        return wrappers.TransformObservation(env, lambda seen: 4 - seen, None)

    settings = SETTINGS["joint"]
    env = SubprocVecEnv([lambda: wrap(make_env("joint", **settings))])
    try:
        model = trained(PPO, env)
        with pytest.raises(InputError, match="TransformObservation from a subprocess"):
            env_policy(model)
        method = cloudpickle.loads(cloudpickle.dumps(env_policy(model, wrap=wrap)))
    finally:
        env.close()
    assert costs(method, "joint") == own_costs(model, "joint", wrap)


def test_what_cannot_be_played_as_trained_is_refused():
    class Doubling(VecEnvWrapper):
        def reset(self):
            return 2 * self.venv.reset()

        def step_wait(self):
            seen, *rest = self.venv.step_wait()
            return 2 * seen, *rest

    plain = partial(make_env, "joint", **SETTINGS["joint"])
    with pytest.raises(InputError, match="cannot play through Doubling"):
        env_policy(trained(PPO, Doubling(vectorised(plain()))))
    model = trained(PPO, wrappers.FlattenObservation(plain()))
    for instance in (unseen("joint", devices=5)[0], unseen("partial")[0]):
        with pytest.raises(InputError, match="same family and size"):
            solve(instance, env_policy(model))
    for wrap, message in [
        (lambda env: wrappers.TimeLimit(env, 2), "before the decision was complete"),
        (lambda env: plain(), "the environment that it is given"),
    ]:
        with pytest.raises(InputError, match=message):
            solve(unseen("joint")[0], env_policy(lambda seen: [0] * 8, wrap=wrap))


def test_an_env_policy_keeps_its_own_name_and_training_time():
    def idle(seen):
        return [0] * 8

    instance = unseen("joint")[0]
    assert solve(instance, env_policy(idle)).details == {}
    assert env_policy(env_policy(idle), "load").name == "load"
    again = env_policy(env_policy(idle, "mine", training_seconds=90), "load")
    assert (again.name, solve(instance, again).details) == ("mine", {"training_seconds": 90})
    with pytest.raises(InputError, match="training_seconds is -1"):
        env_policy(idle, training_seconds=-1)
