import highspy
import numpy as np
import pyomo.environ as pyo
import pyscipopt
import pytest
from awkward import awkward_joint, awkward_partial, random_schedule
from conftest import CASES
from offgap.formulations import InputError, build_model, evaluate, generate, load
from offgap.formulations.export import export_model
from offgap.formulations.joint.evaluator import simulate
from offgap.formulations.partial.physics import equal_shares
from offgap.formulations.partial.ratio_model import build_ratio_model
from offgap.solvers import solve, solve_model

FORMS = ["tight", "bigm", "minlp"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(24))
def test_the_joint_objective_equals_the_evaluator(seed, form):
    """At a random schedule, with the batches that overrun taken out."""
    instance = awkward_joint(seed, 4, 3).replace(penalty_j=0.7)
    schedule = random_schedule(instance, np.random.default_rng(seed))
    schedule["batch"] = simulate(instance, **schedule).counted
    model = build_model(instance, form)
    for (t, i, j), chosen in model.u.items():
        chosen.fix(int(schedule["place"][t - 1, i - 1] == j))
    for (t, i), samples in model.h.items():
        samples.fix(int(schedule["batch"][t - 1, i - 1]))
    assert solve_model(model, gap=0).objective == pytest.approx(
        evaluate(instance, schedule).cost, rel=1e-6
    )


@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
@pytest.mark.parametrize("seed", range(16))
def test_tight_energies_are_true_whichever_way_the_objective_pushes(seed, sense):
    instance, rng = awkward_joint(seed, 5, 2, [0, 50, 100]), np.random.default_rng(seed)
    idle = rng.random((2, 5)) < 0.3
    instance = instance.replace(penalty_j=0.7, task_bits=np.where(idle, 0, instance.task_bits))
    model = build_model(instance, "tight")
    model.cost.sense = sense
    truth = simulate(instance, **vars(solve_model(model).decision))
    for t, i in model.tasks:
        for name in ("task_energy", "training_energy"):
            expected = getattr(truth, name)[t - 1, i - 1]
            assert pyo.value(model.component(name)[t, i]) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(18))
def test_the_partial_objective_equals_the_evaluator(seed):
    instance = awkward_partial(seed).replace(round_limit_s=1e6, upload_limit_s=1e6)
    if seed % 2:
        instance = instance.replace(
            accuracy={"sigma": 3, "varpi": 1, "target": 0.1, "max_iterations": 4}
        )
    point = solve(instance, "random", seed=seed)
    model = build_model(instance)
    for name in ["band", "cpu", "server"] + ["offload"] * (instance.problem != "p3"):
        for share, value in zip(model.component(name).values(), point.decision[name], strict=True):
            share.fix(value)
    if instance.accuracy:
        model.runs[point.decision.local_iterations].fix(1)
    assert solve_model(model, gap=1e-7).objective == pytest.approx(point.cost, rel=1e-5)


@pytest.mark.parametrize(
    "model",
    [("joint", form, {"preset": "congested", "devices": 14, "slots": 3}) for form in FORMS]
    + [("partial", None, {"problem": problem}) for problem in ("p1", "p3")],
    ids=str,
)
def test_every_constraint_carries_its_equation_number(model):
    family, form, settings = model
    rows = list(build_model(generate(family, **settings), form).component_objects(pyo.Constraint))
    assert len(rows) > 8
    assert all(row.doc[0] == "(" and row.doc[1].isdigit() for row in rows)


def test_a_solvers_point_just_over_the_round_limit_is_read_as_a_feasible_one():
    instance = generate(
        "partial", devices=2, problem="p2", time_weight=0, round_limit_s=3, device_min_hz=0
    )
    best = solve(instance)
    model = build_model(instance.replace(round_limit_s=3 * (1 - 2e-5)))
    for name in ("offload", "band", "cpu", "server"):
        model.component(name).set_values(dict(enumerate(best.decision[name], 1)))
    model.round_time.value = best.score.time_s / pyo.value(model.unit_s)
    assert not evaluate(model.origin.instance, best.decision).allowed
    score = evaluate(model.origin.instance, model.origin.read_decision(model))
    assert score.allowed and score.cost == pytest.approx(best.cost, rel=1e-3)


def test_problem_9_has_no_training_in_it():
    model = build_model(load(CASES / "joint-offloading-only.json"), strict=True)
    assert "(9)" in model.name and len(model.z) == 0 and model.component("late") is None


def test_the_tight_form_has_the_better_relaxation():
    instance = load(CASES / "joint-shared-10x6.json")
    plain, tight = (
        solve_model(build_model(instance, form, relax=True)) for form in ("bigm", "tight")
    )
    assert plain.objective < 0.95 * tight.objective < tight.objective <= solve(instance).cost
    assert tight.decision is None


def test_a_changed_model_reports_its_own_objective_and_the_usual_score():
    instance = load(CASES / "joint-history-5x4.json")
    model = build_model(instance)
    model.cost.deactivate()
    model.at_home = pyo.Objective(
        expr=sum(model.u[t, i, 0] for t, i in model.tasks), sense=pyo.maximize
    )
    model.one_away = pyo.Constraint(expr=model.u[1, 1, 0] == 0)
    excuses = [*model.late.values(), *model.window_short.values(), *model.slot_short.values()]
    model.all_soft = pyo.Constraint(expr=sum(excuses) >= 0)
    result = solve_model(model)
    assert (result.status, result.objective, result.bound) == ("optimal", 19, pytest.approx(19))
    assert result.cost == evaluate(instance, result.decision).cost != 19
    model.all_home = pyo.Constraint(expr=model.at_home.expr >= 20)
    assert solve_model(model).status == "infeasible"


@pytest.mark.parametrize("problem", ["p1", "p2"])
@pytest.mark.parametrize("weight", [0.01, 0.5])
def test_the_ratio_lp_matches_a_search_over_the_round_time(problem, weight):
    instance = generate("partial", devices=4, problem=problem, time_weight=weight, bandwidth_hz=2e6)
    (band, server), cpu = equal_shares(instance), np.full(4, 0.6)
    work = 7 * instance.cycles_per_bit * instance.data_bits
    upload = instance.data_bits / (
        band * 2e6 * np.log2(1 + instance.power_w * instance.gain / 1e-12)
    )
    remote, local = upload + work / (server * 3.75e9), work / 0.6e9
    worth_sending = instance.power_w * upload < 1e-28 * work * 0.6e9**2

    def cost(time):
        offload = np.where(worth_sending, time / remote, 1 - time / local).clip(0, 1)
        return evaluate(
            instance, {"offload": offload, "band": band, "cpu": cpu, "server": server}
        ).cost

    shortest = (1 / (1 / remote + 1 / local)).max()
    kinks = [time for time in (shortest, *remote, *local) if time >= shortest]
    best = min(map(cost, kinks))  # the cost is piecewise linear in the round time
    result = solve_model(build_ratio_model(instance, band, cpu, server))
    assert result.objective == pytest.approx(result.cost) == pytest.approx(best, rel=1e-6)


def test_methods_that_free_the_ratio_refuse_p3():
    with pytest.raises(InputError, match="p2"):
        solve(generate("partial"), "lp-ratio")


@pytest.mark.parametrize("suffix", ["lp", "mps"])
@pytest.mark.parametrize("form", ["tight", "bigm"])
def test_highs_reads_an_exported_model_and_finds_the_same_optimum(form, suffix, tmp_path):
    instance = load(CASES / "joint-tiny-pools.json")
    (file,) = export_model(build_model(instance, form), tmp_path / f"model.{suffix}")
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str(file))
    solver.run()
    assert solver.getObjectiveValue() == pytest.approx(solve(instance, "enumerate").cost, rel=1e-6)
    assert "window_floor" in file.read_text()


@pytest.mark.parametrize(
    ("name", "form"),
    [("joint-tiny-pools", "minlp"), ("joint-tiny", "tight"), ("partial-rounds-3", None)],
)
def test_scip_reads_an_exported_nl_file_and_finds_the_same_optimum(name, form, tmp_path):
    instance = load(CASES / f"{name}.json")
    files = export_model(build_model(instance, form), tmp_path / "model.nl")
    assert sorted(tmp_path.iterdir()) == sorted(files) and "cost" in files[1].read_text()
    solver = pyscipopt.Model()
    solver.hideOutput()
    solver.readProblem(str(files[0]))
    solver.setParam("limits/gap", 1e-4)
    solver.optimize()
    assert solver.getObjVal() == pytest.approx(solve(instance).cost, rel=2e-4)


def test_a_nonlinear_model_is_not_exported_as_linear(tmp_path):
    with pytest.raises(InputError, match=r"use \.nl"):
        export_model(build_model(generate("partial")), tmp_path / "model.lp")
