from itertools import islice

import numpy as np
import pytest
from conftest import CASES
from offgap.comparisons import Twin, compare
from offgap.comparisons.twin import mobility
from offgap.formulations import InputError, evaluate, generate, load
from offgap.solvers import solve
from studying import run


def first_round(instance, **settings):
    return next(Twin(**settings).rounds(instance))


def test_a_perfect_twin_changes_nothing():
    instance = generate("partial")
    now = first_round(instance, speed_m_s=0)
    assert now.truth == now.estimate == instance
    assert now.solve().cost == pytest.approx(solve(instance).cost, rel=1e-9)


def test_errors_are_one_factor_or_many_and_leave_the_truth_alone():
    instance = generate("partial", devices=200)
    rounds = [first_round(instance, error=0.1, errors=kind) for kind in ("uniform", "independent")]
    assert rounds[0].truth == rounds[1].truth == first_round(instance).truth != instance
    for name in ("data_bits", "device_hz", "cell_hz"):
        same, many = (getattr(each.estimate, name) / getattr(instance, name) for each in rounds)
        assert same == pytest.approx(1.1) and len(set(many)) == len(many)
        assert 0.9 <= many.min() < many.max() <= 1.1


def test_steps_have_their_length_and_prediction_beats_standing_still():
    start, corners = np.zeros((2000, 2)), np.array([[-1e6, -1e6], [1e6, 1e6]])
    walk = mobility.walk(start, corners, 7.5, 0.8, np.random.default_rng(0))
    (before, _), (after, predicted) = islice(walk, 20, 22)
    assert np.hypot(*(after - before).T).mean() == pytest.approx(7.5, rel=0.04)
    assert np.hypot(*(after - predicted).T).mean() == pytest.approx(7.5 * 0.6, rel=0.04)


def test_a_moved_device_joins_its_nearest_cell_and_keeps_its_fading():
    instance = generate("partial", devices=60, path_loss_exponent=2.5)

    def fading(state):
        devices, cells = state.positions
        return state.gain * np.hypot(*(devices - cells[state.cell - 1]).T).clip(10) ** 2.5

    for now in islice(Twin(speed_m_s=20).rounds(instance), 5):
        devices, cells = now.truth.positions
        nearest = [1 + np.linalg.norm(cells - each, axis=1).argmin() for each in devices]
        assert now.truth.cell.tolist() == nearest and np.abs(devices).max() <= 200
        assert fading(now.truth) == pytest.approx(fading(instance))
        assert (now.estimate.cell != now.truth.cell).any()


@pytest.mark.parametrize("problem", ["p1", "p2", "p3"])
def test_a_decision_on_the_estimate_is_scored_on_the_truth(problem):
    for seed in range(5):
        instance = generate("partial", problem=problem, seed=seed, device_min_hz=6e8)
        now = first_round(instance, error=0.3, errors="independent", speed_m_s=15)
        result = now.solve()
        assert result.score == evaluate(now.truth, result.decision) and result.bound is None
        assert not {"least CPU (21d)", "server CPU (21h)", "closed form (26)"} & set(
            result.score.broken
        )
        assert result.cost > solve(now.truth).cost * 1.001


def test_a_query_adds_its_delay_and_uses_up_the_round():
    instance = generate("partial", rounds=3, time_weight=0.4)
    now, best = first_round(instance, speed_m_s=0), solve(instance, gap=1e-7)
    assert now.solve(twin=False, gap=1e-7).cost == pytest.approx(best.cost + 3 * 0.4 * 0.12)
    tight = first_round(instance.replace(round_limit_s=5), speed_m_s=0, query_s=0.41)
    assert (
        solve(tight.truth).status == "optimal" and tight.solve(twin=False).status == "no_solution"
    )


def test_a_study_sweeps_the_error_and_splits_the_gap():
    study = {
        "instances": {"family": "partial", "count": 3},
        "twin": {"error": {"sweep": [0, 0.1]}, "errors": "independent", "speed_m_s": 0},
        "methods": ["exact", "equal-shares", {"name": "exact", "twin": False, "label": "asks"}],
    }
    runs = run(study, jobs=0)
    assert (runs["gap_method"] + runs["gap_estimate"]).tolist() == pytest.approx(
        runs["gap_low"].tolist()
    )
    means = runs.groupby(["method", "twin.error"])[["gap_method", "gap_estimate"]].mean()
    assert (
        means.loc["exact", 0].tolist() == [0, 0] and means.loc["exact", 0.1]["gap_estimate"] > 0.005
    )
    assert means.loc["equal-shares", "gap_method"].min() > 0.1
    assert means.loc["asks", 0].tolist() == means.loc["asks", 0.1].tolist()


def test_an_instance_without_positions_stands_still():
    instance = load(CASES / "partial-p3-3.json").replace(meta={})
    assert compare(instance, ["exact"], twin=Twin(error=0.1))["gap_low"][0] >= 0
    with pytest.raises(InputError, match="needs positions"):
        Twin(speed_m_s=1).rounds(instance)
    with pytest.raises(InputError, match=r"5% is 0\.05"):
        Twin(error=5)


def test_a_meta_that_names_its_generator_in_words_does_no_harm():
    instance = generate("partial")
    worded = instance.replace(meta=instance.meta | {"generator": "my script"})
    assert first_round(worded).truth == first_round(instance).truth
