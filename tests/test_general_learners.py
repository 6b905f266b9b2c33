"""`dqn`, `ddpg` and `droo`, which serve any family."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from offgap.formulations import InputError, Shares, evaluate, generate
from offgap.formulations.families import find_family
from offgap.learners import load_agent, train, training
from offgap.learners.agent import AGENT_FORMAT, read_tensors, write_tensors
from offgap.learners.general.droo import quantised
from offgap.learners.general.layout import find_layout
from offgap.learners.general.repair import Proposal, repaired
from offgap.learners.table import learners_of
from offgap.solvers import solve
from test_conformance import ROOT, family, instance, settings  # noqa: F401

# ruff: noqa: F811

SERVER, UPLINK = (ROOT / f"examples/families/{name}.py" for name in ("server", "uplink"))
KNAPSACK, SERVERS, DEADLINES = (
    ROOT / f"tests/families/{name}.py" for name in ("knapsack", "servers", "deadlines")
)
EXAMPLE_FOR = {"dqn": SERVERS, "ddpg": SERVER, "droo": KNAPSACK}


def brief(name, family, **changes):
    return train(name, family=family, **{"steps": 40, "validation": 0} | changes)


def weights(agent):
    return torch.cat([each.ravel() for each in agent.policy.state_dict().values()])


def fitting_learners(space):
    if not space.is_discrete:
        return {"ddpg"}
    return {"dqn", "droo"} if space.is_binary else {"dqn"}


def test_every_family_trains_the_learners_that_fit_it_and_refuses_the_others(
    family, settings, instance, tmp_path
):
    fitting = fitting_learners(family.space(instance))
    for name in ("dqn", "ddpg", "droo"):
        if name in fitting:
            brief(name, family, steps=16, **settings).save(tmp_path / name)
            assert ".py" not in (tmp_path / name).read_bytes()[:4000].decode("latin-1")
            assert solve(instance, load_agent(tmp_path / name)).decision is not None
        elif learners_of(family)[name].learner.startswith("general."):
            with pytest.raises(InputError, match=f"; train .*{min(fitting)}"):
                brief(name, family, **settings)


def test_a_mixed_decision_is_refused_with_the_way_to_make_it_binary():
    with pytest.raises(InputError, match=r"real numbers \(cpu\); train ddpg, or add .* complete"):
        brief("droo", SERVER)


def least_cost_of_server(data):
    """Every choice of devices, with the best shares, which go with the square root of the work."""
    costs = []
    for offload in itertools.product([0, 1], repeat=len(data.bits)):
        roots = np.sqrt(data.cycles) * offload
        costs.append(evaluate(data, {"offload": offload, "cpu": roots / (roots.sum() or 1)}).cost)
    return min(costs)


def least_cost_by_enumeration(data):
    return solve(data, "enumerate").cost


@pytest.mark.parametrize(
    ("name", "family", "sizes", "steps", "optimum", "largest_gap"),
    [
        ("ddpg", SERVER, {"devices": 5}, 2400, least_cost_of_server, 0.06),
        (
            "ddpg",
            UPLINK,
            {"devices": 5},
            2000,
            lambda data: solve(data, "ga", patience=5).cost,
            0.05,
        ),
        ("dqn", KNAPSACK, {"N": 12}, 3000, least_cost_by_enumeration, 0.1),
        ("droo", KNAPSACK, {"N": 12}, 2000, least_cost_by_enumeration, 0.05),
    ],
)
def test_training_comes_near_the_optimum(name, family, sizes, steps, optimum, largest_gap):
    instances = [generate(family, seed=seed, **sizes) for seed in range(10)]
    optima = np.array([optimum(each) for each in instances])
    gaps = []
    for length in (0, steps):
        agent = brief(name, family, steps=length, **sizes)
        results = [solve(each, agent) for each in instances]
        gaps.append(np.mean(([result.cost for result in results] - optima) / np.abs(optima)))
    assert all(result.score.allowed for result in results)
    assert gaps[1] < min(largest_gap, 0.6 * gaps[0]), gaps


def test_droo_has_its_published_network_and_learns_wireless():
    agent = train("droo", steps=4000, validation=16)
    shapes = [tuple(each.shape) for each in agent.policy.parameters() if each.ndim == 2]
    assert shapes == [(120, 10), (80, 120), (10, 80)]
    assert 0 <= agent.training.validation["gap"] < min(0.015, agent.training.curve[0]["gap"] / 2)
    with pytest.raises(InputError, match="flat network for 10 choices, not for 12"):
        solve(generate("wireless", devices=12), agent)


def test_quantisation_moves_the_threshold_past_the_scores_nearest_to_a_half():
    scores = np.array([0.2, 0.4, 0.7, 0.9])
    expected = [[0, 0, 1, 1], [0, 1, 1, 1], [0, 0, 0, 1], [1, 1, 1, 1]]
    assert quantised(np.log(scores / (1 - scores)), 4).tolist() == expected


@pytest.mark.parametrize("name", EXAMPLE_FOR)
def test_a_killed_run_goes_on_to_the_same_agent(name, tmp_path, monkeypatch):
    def die(done, point):
        if done > 0.3:
            raise SystemExit

    monkeypatch.setattr(training, "SECONDS_BETWEEN_CHECKPOINTS", -1)
    family, run = EXAMPLE_FOR[name], {"steps": 80, "checkpoint": tmp_path / "run"}
    with pytest.raises(SystemExit):
        brief(name, family, progress=die, **run)
    assert (tmp_path / "run").exists()
    resumed = weights(brief(name, family, **run))
    assert torch.equal(resumed, weights(brief(name, family, steps=80)))
    assert not torch.equal(resumed, weights(brief(name, family, steps=80, seed=1)))


def test_an_agent_serves_other_numbers_of_devices_and_refuses_what_it_cannot():
    agent = brief("dqn", SERVERS, devices=3, servers=3)
    assert solve(generate(SERVERS, devices=7, servers=3), agent).score.allowed
    with pytest.raises(InputError, match=r"energy has the shape \(3, 5\), .* needs \(3, 4\)"):
        solve(generate(SERVERS, devices=3, servers=4), agent)
    with pytest.raises(InputError, match="for servers, not for knapsack"):
        solve(generate(KNAPSACK), agent)
    with pytest.raises(InputError, match="one size"):
        brief("dqn", SERVERS, devices={"choice": [3, 4]})


def draw_with_many_axes(rng, devices=3, servers=3, slots=3):
    return {
        "demand": rng.random((slots, devices)),
        "gain": rng.random((devices, servers)),
        "leak": rng.random((devices, devices)),
        "reach": rng.integers(1, 4, devices),
        "label": "text",
    }


def decisions_with_many_axes(data):
    return {
        "place": spaces.MultiDiscrete(data.reach),
        "cpu": Shares(data.gain.T.shape),
        "power": spaces.Box(-1, 1, data.demand.shape),
        "rounds": spaces.Discrete(1000, start=5),
    }


MANY_AXES = SimpleNamespace(
    generate=draw_with_many_axes,
    decisions=decisions_with_many_axes,
    evaluate=lambda data, decision: ((decision["power"] - data.demand) ** 2).sum(),
)


def test_axes_of_the_same_length_are_told_apart():
    generator = find_family(MANY_AXES).generator()
    layout = find_layout(generator, [generator.draw(seed) for seed in range(8)])
    servers, devices = layout.parts["cpu"].axes
    slots = layout.parts["power"].axes[0]
    assert len({servers, devices, slots}) == 3
    assert layout.data == {
        "demand": [slots, devices],
        "gain": [devices, servers],
        "leak": [devices, devices],
        "reach": [devices],
    }


def test_each_entry_of_a_decision_learns_from_its_own_data_at_any_size():
    agent = brief("ddpg", MANY_AXES, steps=800)
    other = generate(MANY_AXES, devices=5, servers=2, slots=4)
    power = solve(other, agent).decision["power"]
    assert np.corrcoef(power.ravel(), other.demand.ravel())[0, 1] > 0.8


@pytest.mark.parametrize("value", [0.0, -5.0])
def test_validation_takes_an_optimum_that_is_negative_or_zero(value):
    family = SimpleNamespace(
        generate=lambda rng: {"price": 1 + rng.random(3)},
        decisions=lambda data: {"x": spaces.MultiBinary(3)},
        evaluate=lambda data, decision: value + data.price @ decision["x"],
    )
    point = brief("dqn", family, steps=160, validation=2).training.validation
    assert point["cost"] == point["optimum"] == value
    assert point["gap"] == (0 if value else None)


def repair_from(instance, genes):
    family = find_family(instance._definition)
    space = family.space(instance)
    regrets = np.where(space.is_integer[:, None] & (np.arange(4) <= space.top[:, None]), 1, np.inf)
    found = repaired(instance, space, Proposal.of_integers(genes(space), regrets))
    return evaluate(instance, family.complete(instance, space.decode(found)))


@pytest.mark.parametrize("family", [UPLINK, DEADLINES, KNAPSACK, SERVERS], ids=lambda p: p.stem)
def test_the_repair_makes_random_decisions_allowed(family):
    rng = np.random.default_rng(0)
    for seed in range(8):
        instance = generate(family, seed=seed)
        assert repair_from(instance, lambda space: space.sample(rng, 1)[0]).allowed


def test_the_repair_needs_no_more_than_a_flag():
    family = SimpleNamespace(
        generate=lambda rng: {"limit": 1.0},
        decisions=lambda data: {"x": spaces.Box(0, 1, (4,))},
        evaluate=lambda data, d: {"objective": -d["x"].sum(), "violation": d["x"].sum() > 1},
    )
    score = repair_from(generate(family), lambda space: np.full(4, 0.3))
    assert score.allowed and score.cost < -0.8


@pytest.mark.parametrize("shape", [(), (4,)])
def test_a_flat_observation_or_a_single_number_is_learned_too(shape):
    family = SimpleNamespace(
        generate=lambda rng: {"aim": rng.uniform(0.2, 0.8, shape)},
        decisions=lambda data: {"x": spaces.Box(0, 1, shape)},
        evaluate=lambda data, decision: np.abs(decision["x"] - data.aim).mean(),
        observe=lambda data: np.append(7, data.aim),
    )
    agent = brief("ddpg", family, steps=2400 if shape else 800)
    costs = [solve(generate(family, seed=seed), agent).cost for seed in range(10)]
    assert np.mean(costs) < 0.07  # the best constant has 0.15


def test_an_agent_whose_layout_is_damaged_is_refused(tmp_path):
    brief("ddpg", SERVER, steps=0).save(file := tmp_path / "agent")
    tensors, about = read_tensors(file, AGENT_FORMAT)
    layout = about["fits"]["layout"]
    parts = layout["parts"] | {"cpu": layout["parts"]["cpu"] | {"axes": ["z"]}}
    changes = [{key: value} for key in layout for value in (None, [[]], {"bits": 7})]
    for change in [*changes, {"parts": parts}]:
        fits = about["fits"] | {"layout": layout | change}
        write_tensors(file, AGENT_FORMAT, tensors, about | {"fits": fits})
        with pytest.raises(InputError, match="damaged"):
            load_agent(file)
