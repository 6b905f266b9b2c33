import math

import numpy as np
import pytest
from awkward import awkward_joint, awkward_partial, random_schedule
from offgap.formulations import InputError, evaluate, generate
from offgap.formulations.joint import evaluator as joint
from offgap.formulations.joint.stepper import SlotStepper
from offgap.formulations.partial import evaluator as partial
from offgap.formulations.partial.instance import Allocation
from offgap.formulations.partial.physics import balanced, equal_shares
from oracles import joint_score, partial_score


@pytest.mark.parametrize("seed", range(48))
def test_joint_scores_match_plain_loops_singly_stacked_and_slot_by_slot(seed):
    instance, rng = awkward_joint(seed, 5, 1 + seed % 7), np.random.default_rng(seed)
    tries = [random_schedule(instance, rng) for _ in range(4)]
    stacked = joint.simulate(
        instance, *(np.array([each[key] for each in tries]) for key in ("place", "batch"))
    )
    for each, costs in zip(tries, stacked.cost(instance.penalty_j or 0), strict=True):
        expected, score = joint_score(instance, **each), evaluate(instance, each).to_dict()
        assert {key: score[key] for key in expected} == pytest.approx(expected, rel=1e-12)
        stepper = SlotStepper(instance)
        steps = [
            stepper.step(*pair).cost(instance.penalty_j or 0)
            for pair in zip(*each.values(), strict=True)
        ]
        assert np.concatenate(steps) == pytest.approx(costs, rel=1e-12)
        assert costs.sum() == pytest.approx(expected["cost"], rel=1e-12)


def test_limits_that_are_met_exactly_hold():
    instance = generate("joint", devices=30, slots=1, task_bits=3e6, device_hz=4e9, slot_s=2)
    batch = np.array([[100] * 10 + [0] * 20])
    assert instance.slot_samples == pytest.approx(1000)
    assert evaluate(instance, {"place": 0 * batch, "batch": batch}).feasible
    tighter = instance.replace(deadline_s=0.3 * (1 - 1e-8), slot_samples=1000.001)
    score = evaluate(tighter, {"place": 0 * batch, "batch": batch})
    assert (score.late, score.slot_short, score.allowed) == (30, 1, True)


def test_the_paper_cost_weighs_task_energy():
    instance = generate("joint", devices=1, slots=1, task_bits=5e6, device_hz=4e9, window=1)
    score = evaluate(instance, {"place": [[0]], "batch": [[0]]})
    assert score.paper_cost == pytest.approx(0.32 * (1 + 2 + 1 + 1))


def test_an_observation_holds_nothing_of_the_future():
    stepper = SlotStepper(generate("joint", devices=3, slots=4))
    present = stepper.observation.present
    for values in (present.task_bits, present.cell_gain, present.macro_gain, present.task_cycles):
        assert len(values) == 1
        assert values.base.nbytes == values.nbytes
    assert present.meta == {}
    with pytest.raises(InputError, match="slot 1, device 1 is 5"):
        stepper.step(0, 5)


@pytest.mark.parametrize("seed", range(30))
def test_partial_scores_match_plain_loops_singly_and_stacked(seed):
    instance, rng = awkward_partial(seed, 5), np.random.default_rng(seed)
    shares = rng.uniform(0.05, 1, (4, 3, 5))
    stacked = partial.simulate(instance, Allocation(*shares))
    for own, cost in zip(shares.swapaxes(0, 1), stacked.cost, strict=True):
        expected = partial_score(instance, *own, instance.local_iterations, instance.rounds)
        score = evaluate(instance, Allocation(*own)).to_dict()
        assert {key: score[key] for key in expected} == pytest.approx(expected, rel=1e-10)
        assert cost == pytest.approx(expected["cost"], rel=1e-10)


def test_accuracy_sets_the_rounds():
    accuracy = {"sigma": 4, "varpi": 2, "target": 0.01, "max_iterations": 9}
    instance = generate("partial", problem="p1", accuracy=accuracy)
    shares = dict.fromkeys(["offload", "band", "cpu", "server"], [0.08] * 12)
    expected = partial_score(
        instance, *shares.values(), 3, 2 * math.log(100) / (1 - math.exp(-3 / 4))
    )
    assert evaluate(instance, shares | {"local_iterations": 3}).cost == pytest.approx(
        expected["cost"]
    )
    for bad in ({}, {"local_iterations": 10}):
        with pytest.raises(InputError, match="local_iterations"):
            evaluate(instance, shares | bad)


@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize("share", ["band", "cpu", "server"])
def test_a_round_that_never_ends_has_no_cost(share, weight):
    instance = generate("partial", devices=2, problem="p2", time_weight=weight)
    score = evaluate(
        instance,
        dict.fromkeys(["offload", "band", "cpu", "server"], (0.4, 0.4)) | {share: [0.4, 0]},
    )
    assert (score.cost, score.feasible, score.allowed) == (None, False, False)


@pytest.mark.parametrize(
    ("changes", "scale", "broken"),
    [
        ({}, {}, ()),
        ({}, {"band": 1 + 5e-7}, ()),
        ({}, {"band": 1 + 2e-6}, ("bandwidth (21g)",)),
        ({}, {"server": 1.01}, ("server CPU (21h)",)),
        ({}, {"cpu": 1.01}, ("most CPU (21e)",)),
        ({}, {"cpu": 0.09}, ("least CPU (21d)",)),
        ({"round_limit_s": 1}, {}, ("round limit (21a)",)),
        ({"upload_limit_s": 1e-3}, {}, ("upload limit (21b)",)),
        ({"problem": "p3"}, {"offload": 0.999}, ("closed form (26)",)),
    ],
)
def test_each_partial_constraint_is_checked(changes, scale, broken):
    instance = generate("partial", **{"problem": "p2"} | changes)
    band, server = equal_shares(instance)
    shares = vars(balanced(instance, band, np.ones(12), server))
    assert (
        evaluate(instance, shares | {key: shares[key] * by for key, by in scale.items()}).broken
        == broken
    )


@pytest.mark.parametrize("problem", ["p1", "p2", "p3"])
@pytest.mark.parametrize("limit", ["round_limit_s", "upload_limit_s"])
def test_a_limit_that_is_missed_by_a_hair_is_forgiven_at_nearly_the_same_cost(limit, problem):
    """Every CPU is at full speed, so the slowest device needs a share of the others'."""
    instance = generate("partial", problem=problem)
    band, server = equal_shares(instance)
    shares = balanced(instance, band, np.ones(12), server)
    outcome = partial.simulate(instance, shares)
    used = {
        "round_limit_s": (1 + outcome.excess["round limit (21a)"]) * instance.round_limit_s,
        "upload_limit_s": outcome.upload.max(),
    }[limit]
    score = evaluate(instance.replace(**{limit: used * (1 - 5e-7)}), shares)
    assert score.allowed and score.cost == pytest.approx(outcome.cost, rel=1e-5)


def test_the_tolerance_does_not_make_an_impossible_round_possible():
    instance = generate("partial", devices=1, cells=1, model_bits=0)
    fastest = balanced(instance, *np.ones((3, 1)))
    shortest = evaluate(instance, fastest).time_s
    score = evaluate(instance.replace(round_limit_s=shortest * (1 - 5e-7)), fastest)
    assert score.broken == ("round limit (21a)",)
