"""A variant's instances, scores, errors and methods."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from offgap.formulations import InputError, build_model, evaluate, from_dict, generate
from offgap.formulations.families import find_family
from offgap.formulations.joint.evaluator import simulate
from offgap.solvers import solve, solve_model
from offgap.solvers.table import methods_of
from variant_formulas import variant_of

TESTS = Path(__file__).parent
BATTERY = TESTS.parent / "examples" / "families" / "battery.py"
TARIFF, ENERGY_CAP = TESTS / "families" / "tariff.py", TESTS / "families" / "energy_cap.py"


def test_the_base_part_is_that_of_the_same_seed_and_settings(tmp_path):
    (table := tmp_path / "devices.csv").write_text("power_w\n0.1\n0.2\n0.3\n")
    settings = {"seed": 4, "slots": 2, "device_table": table}
    instance = generate(BATTERY, "shared", slot_energy_j=2, **settings)
    base = generate("joint", "shared", **settings)
    assert instance.base_instance == base != instance
    assert instance.to_dict().keys() == base.to_dict().keys() | {"battery_j"}
    assert instance.battery_j.shape == (3,) and instance.battery_j.min() > 3


def test_an_instance_keeps_its_variant_when_it_is_changed_or_cut():
    instance = generate(TARIFF, devices=3, slots=3)
    changed = instance.replace(savings=7, deadline_s=0.2).strict()
    assert changed.family == "tariff" and changed.penalty_j is None
    assert changed.savings.tolist() == [7, 7, 7] and changed.deadline_s.max() == 0.2
    assert pickle.loads(pickle.dumps(changed)) == changed != instance
    part = instance.excerpt(1, 2)
    assert (part.price == instance.price[1:2]).all() and part.income == instance.income[1]
    assert (part.savings == instance.savings).all()
    assert generate(ENERGY_CAP, devices=4).stacked(2).cap_j.shape == (2, 2)


def test_a_file_may_give_one_number_for_an_array_and_must_give_every_key():
    document = generate(TARIFF, devices=3, slots=2).to_dict() | {"meta": {}}
    assert from_dict(document | {"price": 2}, family=TARIFF).price.shape == (2, 3)
    with pytest.raises(InputError, match="savings has the shape 2, but needs 3 devices"):
        from_dict(document | {"savings": [1, 2]}, family=TARIFF)
    with pytest.raises(InputError, match="did you mean 'savings'"):
        from_dict(document | {"savigns": 1}, family=TARIFF)
    del document["income"]
    with pytest.raises(InputError, match="add income"):
        from_dict(document, family=TARIFF)


def test_the_score_is_the_variants_with_the_bases_figures():
    instance = generate(BATTERY, devices=5, slots=4)
    schedule = solve(instance, "greedy").decision
    outcome = simulate(instance, schedule.place, schedule.batch)
    base, used = evaluate(instance.base_instance, schedule), outcome.energy.sum(axis=0)
    assert base.delay_s == pytest.approx(outcome.finish.mean())
    score = evaluate(instance.replace(battery_j=used * (1 - 1e-7)), schedule)
    assert score.allowed and score.cost == pytest.approx(base.cost + 0.5 * 20 * base.delay_s)
    assert score.to_dict()["base_objective"] == base.cost and score.energy_j == base.energy_j
    score = evaluate(instance.replace(battery_j=used * (1 - 1e-5)), schedule)
    assert not score.allowed and not score.feasible and "battery" in score.violations


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def objective(data, q):\n    return q.dealy.sum()", "line 3.*did you mean 'delay'"),
        ("def objective(data, q):\n    return data.slot", "line 3.*did you mean 'slot_s'"),
        ("def objective(data, q):\n    return q.delay", "line 2.*return one number"),
        ("def objective(data, q):\n    q.delay[0] = 0", "line 3.*read-only"),
        ("def constraints(data, q):\n    return {'a': q.delay <= 1}", "line 2.*a pair"),
        ("def constraints(data, q):\n    return {'a': (q.delay, [1, 2])}", "line 2.*the axis"),
        ("def generate(rng, base):\n    return {'power_w': 1}", "line 2.*a key of joint"),
        ("def generate(rng, base, slots=2):\n    return {}", "line 2.*a setting of joint"),
        ("def evaluate(data, decision):\n    return 1", "line 2.*takes that from joint"),
        ("SENSE = 'max'", "SENSE needs a function"),
        ("BASE = 'jiont'", "did you mean 'joint'"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_line(code, message, tmp_path):
    (path := tmp_path / "mine.py").write_text(f"BASE = 'joint'\n{code}\n")
    with pytest.raises(InputError, match=message):
        solve(generate(path, devices=3, slots=2), "local")


def test_a_mistyped_setting_gets_the_nearest_of_both_kinds():
    for wrong, right in {"devises": "devices", "slot_enrgy_j": "slot_energy_j"}.items():
        with pytest.raises(InputError, match=f"did you mean '{right}'"):
            generate(BATTERY, **{wrong: 3})


@pytest.mark.parametrize("path", [BATTERY, ENERGY_CAP], ids=lambda path: path.stem)
def test_no_method_reports_the_bound_of_the_base(path):
    """The objective is far below the base's cost, so the base's bound would be broken."""
    sizes = {"slots": 2} if path == BATTERY else {"problem": "p2"}
    base = generate(path, devices=2, cells=1, **sizes).base_instance
    instance = variant_of(base, objective=lambda data, q: q.cost / 10)
    optimum = solve(base).cost / 10
    for name in methods_of(find_family(path)).keys() - {"enumerate", "local-search"}:
        result = solve(instance, name, gap=1e-3, **{"patience": 3} if "ga" in name else {})
        assert result.cost >= optimum * (1 - 1e-3), name
        assert (result.bound is not None) == (name in ("exact", "pyomo")), name
        assert (result.details.get("scheme_bound") or 0) <= result.cost * (1 + 1e-5), name


def test_a_restricted_scheme_keeps_the_variants_limit():
    instance = generate(ENERGY_CAP, devices=3, cells=2, seed=3)
    blind = solve(instance.base_instance, "fixed-server").decision
    found = solve(instance, "fixed-server", gap=1e-3)
    assert found.score.allowed and not evaluate(instance, blind).allowed
    assert found.decision.server == pytest.approx(blind.server)


def test_a_maximised_variant_has_minus_its_objective_as_its_cost():
    base = generate("joint", devices=2, slots=2, batch_sizes=[0, 100])
    instance = variant_of(base, SENSE="max", objective=lambda data, q: 5 - q.cost)
    best = solve(instance)
    assert best.status == "optimal" and best.objective == -best.cost
    assert best.objective == pytest.approx(5 - solve(base).cost)


def test_limits_that_no_decision_meets_are_named():
    result = solve(generate(BATTERY, devices=2, slots=2, battery_j=1e-9))
    assert result.status == "infeasible" and "battery" in result.reason


def test_without_a_model_exact_gives_the_gas_decision_and_no_bound():
    def objective(data, q):
        return q.cost + np.median(q.delay)

    result = solve(
        variant_of(generate("joint", devices=8, slots=4), objective=objective), time_limit=1
    )
    assert result.status == "feasible" and result.bound is None
    assert "np.median(q.delay)" in result.details["no_proof"]


def test_the_battery_binds_and_the_ga_is_within_three_percent_of_a_proven_bound():
    instance = generate(BATTERY, devices=50, slots=10, seed=1)
    assert not evaluate(instance, solve(instance.base_instance, gap=1e-2).decision).allowed
    found = solve(instance, "ga", generations=5, time_limit=None)
    bound = solve_model(build_model(instance, relax=True)).bound
    assert found.score.allowed and bound <= found.cost <= 1.03 * bound


def test_the_ga_prices_a_limit_that_all_devices_share():
    def constraints(data, q):
        return {"backhaul": ((q.offloaded * data.task_bits).sum(), 0.6 * data.task_bits.sum())}

    family = SimpleNamespace(BASE="joint", constraints=constraints)
    instance = generate(family, devices=12, slots=4)
    found, best = solve(instance, "ga", generations=5), solve(instance, "pyomo", gap=5e-3)
    assert found.score.allowed and found.cost <= 1.03 * best.bound
