"""Environments and learners on a variant: rewards follow it, and nothing shows the future."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from offgap.formulations import InputError, evaluate, generate
from offgap.formulations.joint.stepper import SlotStepper
from offgap.learners import load_agent, make_env, train
from offgap.solvers import solve
from variant_formulas import variant_of

TESTS = Path(__file__).parent
BATTERY = TESTS.parent / "examples" / "families" / "battery.py"
TARIFF, ENERGY_CAP = TESTS / "families" / "tariff.py", TESTS / "families" / "energy_cap.py"


def played(instance):
    """The observations and rewards of one episode of seeded random actions, and its score."""
    env, ended = make_env(instance), False
    env.action_space.seed(0)
    observations, rewards = [env.reset(seed=0)[0]], []
    while not ended:
        seen, reward, ended, _, _ = env.step(env.action_space.sample())
        assert seen in env.observation_space
        observations.append(seen)
        rewards.append(reward)
    return np.array(observations), np.array(rewards), evaluate(instance, env.unwrapped.decision)


@pytest.mark.parametrize(
    ("path", "key", "sizes"),
    [
        (BATTERY, "battery_j", {"slots": 5}),
        (TARIFF, "savings", {"slots": 5}),
        (ENERGY_CAP, "cap_j", {}),
    ],
)
def test_rewards_sum_to_minus_the_cost_and_less_if_a_limit_is_broken(path, key, sizes):
    instance = generate(path, devices=4, **sizes)
    _, rewards, score = played(instance.replace(**{key: 1e3}))
    assert score.allowed and rewards.sum() == pytest.approx(-score.cost)
    _, rewards, score = played(instance.replace(**{key: -3}))
    assert not score.allowed and rewards.sum() < -1.5 * score.cost
    check_env(make_env(path, devices=4, **sizes), skip_render_check=True)


def test_rewards_sum_to_an_objective_that_has_no_value_until_the_end():
    base = generate("joint", devices=3, slots=4)
    _, rewards, score = played(variant_of(base, objective=lambda data, q: np.log(q.delay).sum()))
    assert rewards.sum() == pytest.approx(-score.cost)


def test_each_device_pays_for_its_own_delay():
    base = generate("joint", devices=3, slots=2)
    env = make_env(variant_of(base, objective=lambda data, q: q.delay.sum()), parallel=True)
    env.reset()
    rewards = env.step(dict.fromkeys(env.agents, 0))[1]
    assert [*rewards.values()] == pytest.approx(-base.task_cycles[0] / base.device_hz)


@pytest.mark.parametrize("slots", [4, 5])
def test_no_observation_shows_a_later_slot_even_with_as_many_slots_as_devices(slots):
    instance = generate(TARIFF, devices=4, slots=slots)
    later = 1 + (np.arange(slots) >= 2)
    changes = {"price": instance.price * later[:, None], "income": instance.income * later}
    other = instance.replace(**changes, task_cycles=instance.task_cycles * later[:, None])
    first, second = played(instance)[0], played(other)[0]
    assert (first[:2] == second[:2]).all() and (first[2, :, -5:] != second[2, :, -5:]).any()
    assert (
        played(instance.replace(savings=instance.savings * [1, 1, 1, 2]))[0][0] != first[0]
    ).any()


def test_an_array_that_grows_with_the_horizon_in_another_way_is_hidden():
    def more(rng, base):
        return {"by_task": rng.random(base.slots * base.devices), "turned": base.task_bits.T}

    instance = generate(SimpleNamespace(BASE="joint", generate=more), devices=3, slots=3)
    present = SlotStepper(instance).observation.present
    assert present.by_task is None and (present.turned == instance.task_bits[:1].T).all()


def test_a_policy_sees_what_is_left_of_each_limit():
    instance = generate(BATTERY, devices=3, slots=3)
    stepper = SlotStepper(instance)
    assert stepper.observation.left["battery"] == pytest.approx(instance.battery_j)
    used = stepper.step(0, 50).energy[0]
    assert stepper.observation.left["battery"] == pytest.approx(instance.battery_j - used)


def test_the_papers_reward_is_refused():
    with pytest.raises(InputError, match="use the reward 'cost'"):
        make_env(BATTERY, reward="paper")


def test_a_vector_environment_rewards_as_the_single_one_does():
    instance = generate(ENERGY_CAP, devices=3)
    single, many = make_env(instance), make_env(instance, num_envs=2)
    assert (many.reset(seed=0)[0] == single.reset(seed=0)[0]).all()
    assert many.step(np.zeros((2, 9)))[1] == pytest.approx(single.step(np.zeros(9))[1])


@pytest.mark.parametrize(
    ("method", "path", "steps", "sizes"),
    [
        ("dqn-plus", BATTERY, 1, {"devices": 12, "slots": 6, "slot_energy_j": 0.11}),
        ("ddpg-plus", ENERGY_CAP, 8000, {"devices": 3, "cells": 1}),
    ],
)
def test_an_agent_that_was_trained_on_the_variant_keeps_its_limits_more_often(
    method, path, steps, sizes
):
    of_base = {name: size for name, size in sizes.items() if name != "slot_energy_j"}
    blind = train(method, steps=steps, validation=0, **of_base)
    aware = train(method, family=path, steps=steps, validation=0, **sizes)
    instances = [generate(path, seed=seed, **sizes) for seed in range(8)]
    kept = [sum(solve(each, agent).score.allowed for each in instances) for agent in (blind, aware)]
    assert kept[1] >= 5 and kept[1] >= kept[0] + 3


@pytest.mark.parametrize("method", ["jofo", "to-rfl", "af-dqn", "ddpg", "multi-dqn"])
def test_each_other_learner_trains_and_its_file_plays_the_same(method, tmp_path):
    is_joint = method in ("jofo", "to-rfl", "af-dqn")
    path, sizes = (TARIFF, {"slots": 4}) if is_joint else (ENERGY_CAP, {})
    agent = train(method, family=path, steps=12, validation=0, warm_up=0, devices=3, **sizes)
    agent.save(tmp_path / "agent.safetensors")
    instance = generate(path, devices=3, **sizes)
    again = load_agent(tmp_path / "agent.safetensors")
    assert solve(instance, again).decision == solve(instance, agent).decision
    with pytest.raises(InputError, match="agent is for"):
        solve(instance.base_instance, again)
