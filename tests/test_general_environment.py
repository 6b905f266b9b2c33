"""The environment that serves any family without one of its own."""

from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from offgap.formulations import InputError, evaluate, generate
from offgap.formulations.families import find_family
from offgap.learners import env_policy, make_env
from offgap.learners.general.scaling import LARGEST, linear_scale, logarithmic_scale
from offgap.solvers import solve
from test_conformance import ROOT, family, instance, settings  # noqa: F401

# ruff: noqa: F811

SERVER = ROOT / "examples/families/server.py"


def problem(space, evaluate, generate=lambda rng: {"size": rng.random(3)}, **more):
    return SimpleNamespace(
        generate=generate, decisions=lambda data: {"x": space(data)}, evaluate=evaluate, **more
    )


def test_every_family_passes_gymnasiums_checker_and_can_be_played(family, settings, instance):
    check_env(make_env(family, **settings), skip_render_check=True)
    many = make_env(family, num_envs=2, **settings)
    many.reset(seed=0)
    seen, rewards, *_ = many.step(many.action_space.sample())
    assert seen in many.observation_space and np.isfinite(rewards).all()
    actions = make_env(instance).action_space
    assert solve(instance, env_policy(lambda seen: actions.sample())).decision is not None


def test_the_action_for_a_decision_plays_that_decision(family, instance):
    env = make_env(instance)
    if family.base_name == "partial":
        pytest.skip("its actions reach only some of the decisions")
    best = solve(instance, "ga", generations=5)
    env.reset()
    total, ended = 0.0, False
    while not ended:
        action = env.action_for(best.decision)
        assert action in env.action_space
        _, reward, ended, _, _ = env.step(action)
        total += reward
    assert evaluate(instance, env.decision).cost == pytest.approx(best.cost, rel=1e-5)
    assert total == pytest.approx(-best.cost, rel=1e-5)


def test_a_fixed_instance_looks_as_it_did_among_fresh_ones(family, settings):
    fresh = make_env(family, **settings)
    seen = fresh.reset(seed=0)[0]
    assert (make_env(fresh.instance.replace(meta={})).reset()[0] == seen).all()


@pytest.mark.parametrize("offset", [-1e9, 0, 1e9])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_decision_that_is_not_allowed_earns_less_than_any_that_is(offset, unit):
    def score(data, decision):
        first, second = decision["x"]
        return {"objective": unit * (offset + 1 / first - 9 * second), "violation": second - 0.5}

    env = make_env(generate(problem(lambda data: spaces.Box(0, 1, (2,)), score)))
    env.reset()
    edges = [[first, second] for first in (-1, -1 + 1e-12, 1) for second in (-1, 0, 1e-5, 1)]
    rewards = {True: [], False: []}
    for action in [*edges, *np.random.default_rng(0).uniform(-0.9, 1, (50, 2))]:
        _, reward, _, _, info = env.step(action)
        verdict = evaluate(env.instance, env.decision)
        assert info["allowed"] == verdict.allowed and np.isfinite(reward)
        if verdict.allowed and action[0] > -0.9:
            assert reward == -verdict.cost
        rewards[verdict.allowed].append(reward)
    assert max(rewards[False]) < min(rewards[True])


@pytest.mark.parametrize("scale", [linear_scale, logarithmic_scale])
@pytest.mark.parametrize("unit", [1e-27, 1, -1e9])
def test_data_of_any_size_and_sign_is_scaled_and_keeps_its_order(scale, unit):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=500)
    for samples in (draws, 100 + draws, np.exp(2 * draws), draws.clip(0)):
        values = np.sort(unit * samples)
        scaled = scale(values).apply(values)
        assert abs(scaled.mean()) < 0.2 and 0.4 < scaled.std() < 1.1
        assert (np.sign(np.diff(scaled)) == np.sign(np.diff(values))).all()
    for constant in (np.zeros(5), np.full(5, unit)):
        assert scale(constant).apply(constant) == pytest.approx(0)
        assert np.abs(scale(constant).apply(np.array([-1e308, 0, 1e308]))).max() <= LARGEST


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (lambda data: spaces.MultiBinary([2, 3]), spaces.MultiBinary(6)),
        (lambda data: spaces.MultiDiscrete([2, 5], start=[3, -1]), spaces.MultiDiscrete([2, 5])),
        (lambda data: spaces.Box(5, 7, ()), spaces.Box(-1, 1, (1,))),
        (
            lambda data: spaces.MultiDiscrete(1 + (4 * data.size).astype(int)),
            spaces.Box(-1, 1, (3,)),
        ),
    ],
)
def test_the_action_space_is_the_natural_one_if_all_instances_share_it(space, expected):
    env = make_env(problem(space, lambda data, decision: np.sum(decision["x"])))
    assert env.action_space == expected
    for seed in range(5):
        env.reset(seed=seed)
        decision = solve(env.instance, "random", seed=seed).decision
        env.step(env.action_for(decision))
        assert env.decision["x"] == pytest.approx(decision["x"])


def test_a_users_observation_takes_the_place_of_the_data():
    knapsack = find_family(ROOT / "tests/families/knapsack.py")
    env = make_env(data := generate(knapsack))
    assert env.reset()[0][:, 0] == pytest.approx(data.h / data.sizes)
    broken = problem(lambda data: spaces.MultiBinary(3), sum, observe=lambda data: [np.nan])
    with pytest.raises(InputError, match="the observation holds a value that is infinite or NaN"):
        make_env(broken)


def test_a_setting_without_a_default_is_no_obstacle():
    def draw(rng, devices):
        return {"size": 1e-9 * rng.random(devices)}

    env = make_env(problem(lambda data: spaces.MultiBinary(3), sum, draw), devices=3)
    assert len(set(env.reset(seed=0)[0])) == 3


def test_stable_baselines_trains_in_it_and_plays_another_instance():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", make_env(SERVER, devices=3), n_steps=32, batch_size=32, seed=0)
    unseen = generate(SERVER, devices=3, seed=5)
    played = solve(unseen, env_policy(model.learn(32))).decision
    env = make_env(unseen)
    env.step(model.predict(env.reset()[0], deterministic=True)[0])
    assert played == env.decision


def test_a_bad_request_names_its_cause():
    env = make_env(SERVER, devices=3)
    env.reset()
    for action in ([0] * 5, "text", [np.nan] * 6):
        with pytest.raises(InputError, match="6 numbers from -1 to 1"):
            env.step(action)
    with pytest.raises(InputError, match="drop parallel"):
        make_env(SERVER, parallel=True)
    with pytest.raises(InputError, match="one size"):
        env = make_env(SERVER, devices={"choice": [2, 3, 4]})
        for seed in range(20):
            env.reset(seed=seed)
