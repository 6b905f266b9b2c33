"""The wireless family: its evaluator, its inner solve, and `exact` against two other roads."""

import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest
from conftest import CASES
from offgap.comparisons import explain
from offgap.comparisons.benchmarks.wireless import coordinate_descent
from offgap.comparisons.plots import plot_decisions
from offgap.formulations import InputError, build_model, evaluate, generate, load
from offgap.formulations.families import find_family
from offgap.formulations.wireless.completion import spectral_efficiency
from offgap.solvers import solve, solve_model
from offgap.solvers.wireless import search
from scipy.optimize import minimize
from scipy.special import lambertw


def varied(seed, devices, decades=1.0, kinds=None):
    """Each parameter lies within this many powers of ten of the preset's. Some gains are 0, and
    with `kinds` there are only so many different devices."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(kinds, size=devices) if kinds else np.arange(devices)

    def near(value, low=0.0, high=np.inf):
        spread = 10 ** rng.uniform(-decades, decades, max(devices, kinds or 0))
        return (value * spread).clip(low, high)[kind]

    return generate("wireless").replace(
        gain=near(4e-6) * (rng.random(max(devices, kinds or 0)) > 0.1)[kind],
        weight=near(1),
        capacitance=near(1e-26),
        cycles_per_bit=near(100, 1e-3),
        power_w=near(3, high=1e4)[0],
        harvest_efficiency=near(0.1, 1e-6, 1)[0],
        bandwidth_hz=near(2e6, 500, 1e12)[0],
        overhead=near(1.1, 1e-3)[0],
        noise_w=near(1e-11)[0],
    )


def objective_by_hand(data, offload, harvest, send):
    total, watts = 0.0, data.harvest_efficiency * data.power_w
    for i, h in enumerate(data.gain):
        rate = (watts * h * harvest / data.capacitance[i]) ** (1 / 3) / data.cycles_per_bit[i]
        if offload[i]:
            snr = watts * harvest * h**2 / (send[i] * data.noise_w) if send[i] > 0 else 0
            rate = data.bandwidth_hz / data.overhead * send[i] * np.log2(1 + snr)
        total += data.weight[i] * rate
    return total


@pytest.mark.parametrize("seed", range(8))
def test_no_optimiser_finds_better_shares_than_the_completion(seed):
    data, offload = varied(seed, 4), np.random.default_rng(seed).integers(2, size=4)
    ours = solve(data, lambda instance: {"offload": offload})
    harvest, send = ours.decision.harvest, ours.decision.send
    assert ours.objective == pytest.approx(objective_by_hand(data, offload, harvest, send), 1e-9)
    assert harvest + send.sum() == pytest.approx(1, abs=1e-14)

    def loss(roots):
        shares = roots**2 / (roots**2).sum()
        return -objective_by_hand(data, offload, shares[0], shares[1:]) / ours.objective

    assert -1 - 1e-12 <= minimize(loss, np.ones(5), tol=1e-10).fun <= -1 + 1e-5


def test_the_spectral_efficiency_is_exact_at_every_scale():
    for price in np.geomspace(1e-2, 700, 200):
        closed_form = price + 1 + lambertw(-np.exp(-1 - price)).real
        assert spectral_efficiency(price) == pytest.approx(closed_form, rel=1e-13)
    for y in np.geomspace(1e-100, 0.1, 400):
        price = sum((-y) ** k / np.prod(np.arange(1.0, k + 1)) for k in range(2, 14))
        assert spectral_efficiency(price) == pytest.approx(y, rel=1e-13, abs=0)


@pytest.mark.parametrize("decades", [0.05, 1, 6])
@pytest.mark.parametrize("kinds", [None, 1, 3])
def test_exact_agrees_with_enumeration(decades, kinds):
    for seed in range(40):
        data = varied(seed, 1 + seed % 10, decades, kinds)
        best, ours = solve(data, "enumerate"), solve(data, gap=0)
        assert ours.status == "optimal" and ours.bound <= best.cost
        assert ours.cost == pytest.approx(best.cost, rel=1e-9)


@pytest.mark.parametrize("gap", [1e-2, 1e-9])
def test_a_bound_holds_where_similar_devices_make_the_search_branch(gap, monkeypatch):
    monkeypatch.setattr(search, "THOROUGH_WORK", 0)
    nodes = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        spread = np.exp(rng.normal(0, [0.01, 0.1, 0.4][seed % 3], 11))
        # A local rate in proportion to the SNR makes this a subset-sum problem.
        capacitance = 1e-26 * spread ** (-5 * (seed % 2))
        keys = {"gain": 4e-6 * spread, "weight": 1, "capacitance": capacitance}
        data = generate("wireless", bandwidth_hz=rng.uniform(7e5, 13e5), **keys)
        best, ours = solve(data, "enumerate"), solve(data, gap=gap)
        assert ours.status == "optimal" and ours.bound <= best.cost
        nodes.append(ours.details["nodes"])
    assert 10 < max(nodes) < 2**12


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 40))]
)
def test_exact_agrees_with_scip(seed):
    data = varied(seed, 3, kinds=2 if seed % 2 else None)
    ours, scip = solve(data, gap=1e-9), solve(data, "pyomo", gap=1e-3)
    assert scip.status == "optimal"
    assert scip.bound <= ours.cost * (1 - 1e-6) and ours.bound <= scip.cost


@pytest.mark.parametrize("spread", [0, 1e-6, 1e-2])
@pytest.mark.parametrize("devices", [30, 200])
def test_equal_devices_do_not_blow_up_the_search(devices, spread):
    gain = 4e-6 * np.exp(np.random.default_rng(0).normal(0, spread, devices))
    data = generate("wireless", gain=gain, weight=1, bandwidth_hz=6e4 * devices)
    ours = solve(data, gap=1e-6)
    assert ours.status == "optimal" and ours.details["nodes"] < 500
    assert 0.1 < ours.score.offloaded < 0.9
    for count in range(devices + 1):
        offload = np.isin(np.arange(devices), np.argsort(-gain)[:count])
        assert evaluate(data, {"offload": offload}).cost >= ours.bound


def test_ten_thousand_devices_are_proven_and_no_time_gives_a_decision_without_a_proof():
    data = varied(1, 10_000).replace(bandwidth_hz=2e9)
    result = solve(data, gap=1e-6)
    assert result.status == "optimal" and result.details["nodes"] < 50
    hurried = solve(data, time_limit=0)
    assert (hurried.status, hurried.bound, hurried.stopped_by) == ("feasible", None, "time_limit")


@pytest.mark.parametrize("method", ["exact", "pyomo", "local-search", "offload-all"])
def test_gains_of_zero_give_a_rate_of_zero(method):
    result = solve(generate("wireless", gain=[0, 0]), method)
    assert result.objective == 0 and result.score.allowed
    assert (result.status == "optimal") == (method in ("exact", "pyomo"))


def test_the_tolerance_buys_no_objective_and_more_is_not_allowed():
    data = load(CASES / "wireless-mixed-9.json")
    best = solve(data)

    def stretched(factor):
        shares = {"harvest": best.decision.harvest * factor, "send": best.decision.send * factor}
        return evaluate(data, best.decision.to_dict() | shares)

    assert stretched(1 + 9e-7).allowed and stretched(1 + 9e-7).cost >= best.bound
    assert not stretched(1 + 2e-6).allowed and "frames" in stretched(1.5).violations


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ({"offload": [1, 0.5]}, "offload at device 2"),
        ({"offload": [1, 0], "harvest": 0.5}, "both harvest and send"),
        ({"offload": [1, 0, 1]}, "needs 2 devices"),
        ({"harvest": 1, "send": [0, 0]}, "add offload"),
    ],
)
def test_a_faulty_decision_is_bad_input(decision, message):
    with pytest.raises(InputError, match=message):
        evaluate(generate("wireless", devices=2), decision)


def test_local_search_is_coordinate_descent():
    """Both end where no single flip helps, which at times is not the optimum."""
    for seed in range(10):
        data = generate("wireless", seed=seed, devices=12)
        for method in ("local-search", coordinate_descent):
            found = solve(data, method, seed=seed)
            flips = found.decision.offload ^ np.eye(12, dtype=int)
            flipped = max(evaluate(data, {"offload": row}).objective for row in flips)
            assert flipped <= found.objective * (1 + 1e-8)


def test_the_preset_has_the_published_mean_gains_and_a_quick_draw_is_a_plain_one():
    generator = find_family("wireless").generator()
    gains = np.array([generator.draw(seed).gain for seed in range(3000)])
    expected = 3 * (3e8 / (4 * np.pi * 915e6 * (2.5 + 0.3 * np.arange(10)))) ** 2.8
    assert gains.mean(axis=0) == pytest.approx(expected, rel=0.07)
    assert gains.std(axis=0) == pytest.approx(expected, rel=0.1)
    assert generator.draw(5).weight.tolist() == [1, 1.5] * 5
    assert generator.draw(5) == generate("wireless", seed=5, power_w={"choice": [3]})


def test_a_table_gives_the_devices(tmp_path):
    (tmp_path / "d.csv").write_text("gain (dB),weight\n-50,2\n-60,1\n-70,1\n")
    data = generate("wireless", device_table=tmp_path / "d.csv")
    assert data.gain == pytest.approx([1e-5, 1e-6, 1e-7]) and data.weight.tolist() == [2, 1, 1]
    (tmp_path / "xy.csv").write_text("x,y\n100,200\n300,400\n")
    with pytest.raises(InputError, match="no positions"):
        generate("wireless", device_table=tmp_path / "xy.csv")


def test_a_rate_that_a_changed_model_understates_is_not_called_optimal():
    model = build_model(generate("wireless", gain=[1e-5]))
    model.harvest.fix(0.5)
    model.send[1].fix(0.5)
    model.offload[1].fix(1)
    model.cap = pyo.Constraint(expr=model.rate[1] <= 1e5)
    result = solve_model(model)
    assert result.status == "no_solution" and "rate[1] is 100000 in the model" in result.reason


def test_a_variant_that_rewards_a_low_rate_gets_the_true_optimum():
    class capped:
        BASE = "wireless"

        def objective(data, q):
            return q.send.sum() + q.offload.sum()

        def constraints(data, q):
            return {"cap": (q.rate, 1e5), "energy": (0.5, q.harvest)}

    data = generate(capped, gain=[1e-5])
    result = solve(data, "pyomo", gap=1e-3)
    send = np.geomspace(1e-4, 0.5, 5000)
    longest = max(t for t in send if objective_by_hand(data, [1], 0.5, [t]) <= 1e5)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(1 + longest, rel=1e-3)


def test_the_lesson_and_the_plot_show_the_optimum():
    data = load(CASES / "wireless-4.json")
    best, text = solve(data), " ".join(str(explain(data)).split())
    assert f"{best.decision.harvest:.1%} of the frame" in text and "4466320 bit/s" in text
    bars = plot_decisions(data, {"exact": best}).axes[1].patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(best.objective / 1e6)


def test_drawing_and_scoring_a_whole_schedule_need_no_numba():
    program = (
        "import sys; from offgap.formulations import evaluate, generate; "
        "evaluate(generate('wireless', devices=1), {'offload': 1, 'harvest': 0.5, 'send': 0.5}); "
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
