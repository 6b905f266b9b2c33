"""A changed model keeps its deadlines, and is optimal only at the evaluator's figures."""

import itertools
import re
import subprocess
from pathlib import Path

import gurobipy
import numpy as np
import pyomo.environ as pyo
import pytest
from awkward import awkward_joint
from conftest import CASES, program
from offgap.formulations import build_model, evaluate, generate, load
from offgap.formulations.export import export_model
from offgap.formulations.joint.evaluator import simulate
from offgap.formulations.penalties import unused_penalty_variables
from offgap.solvers import solve, solve_model
from pyomo.gdp import Disjunction

FORMS = ["tight", "bigm", "minlp"]


@pytest.fixture(scope="module")
def instance():
    """Small enough to enumerate, with pools, and with constraints that cost energy to meet."""
    return load(CASES / "joint-tiny-pools.json").replace(penalty_j=50.0)


@pytest.fixture(scope="module")
def outcomes(instance):
    """What happens under every schedule that breaks nothing."""
    tasks, shape = instance.slots * instance.devices, (-1, instance.slots, instance.devices)
    reachable = [np.flatnonzero(each) for each in instance.reachable.reshape(tasks, -1)]
    places = np.reshape(list(itertools.product(*reachable)), shape)
    batches = np.reshape(list(itertools.product(instance.batch_sizes, repeat=tasks)), shape)
    place, batch = np.repeat(places, len(batches), 0), np.tile(batches, (len(places), 1, 1))
    outcome = simulate(instance, place, batch)
    feasible = ~(outcome.breaches + outcome.overrun).any(axis=(1, 2))
    return simulate(instance, place[feasible], batch[feasible])


def replace_objective(model, expression, sense=pyo.minimize):
    model.cost.deactivate()
    model.mine = pyo.Objective(expr=expression, sense=sense)


def spent(m, i):
    return sum(m.task_energy[t, i] + m.training_energy[t, i] for t in m.slots)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("in_place", [False, True])
def test_a_new_objective_keeps_the_constraints(instance, outcomes, form, in_place):
    model = build_model(instance, form)
    if in_place:
        model.cost.expr = model.energy
    else:
        replace_objective(model, model.energy)
    result = solve_model(model, gap=1e-6)
    assert result.status == "optimal" and result.score.feasible
    assert result.objective == pytest.approx(outcomes.energy.sum(axis=(1, 2)).min())
    assert not any(each.fixed for each in model.component_data_objects(pyo.Var))


@pytest.mark.parametrize("form", FORMS)
def test_only_the_penalties_that_the_user_holds_are_soft(instance, form):
    model = build_model(instance, form)
    replace_objective(model, model.energy)
    hard = solve_model(model)
    model.one_short = pyo.Constraint(expr=sum(model.window_short.values()) <= 1)
    soft = solve_model(model)
    assert soft.status == "optimal" and soft.objective < hard.objective
    assert soft.score.violations == "1 window_short"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(6))
def test_no_constraint_of_ours_counts_as_the_users(form, seed):
    model = build_model(awkward_joint(seed, 4, 3).replace(penalty_j=1.0), form)
    assert not unused_penalty_variables(model)
    model.cost.expr = model.energy
    count = len(model.late) + len(model.window_short) + len(model.slot_short)
    assert len(unused_penalty_variables(model)) == count


def test_the_result_says_when_hard_constraints_cannot_be_met(instance):
    model = build_model(instance.replace(deadline_s=1e-4))
    replace_objective(model, model.energy)
    result = solve_model(model)
    assert result.status == "infeasible" and "penalties" in result.reason


@pytest.mark.parametrize("form", FORMS)
def test_a_penalty_of_zero_leaves_the_unchanged_model_free(instance, form):
    free = instance.replace(penalty_j=0)
    result = solve_model(build_model(free, form), gap=1e-6)
    assert result.status == "optimal" and not result.score.feasible
    assert result.objective == pytest.approx(solve(free, "enumerate").cost)


@pytest.mark.parametrize("form", FORMS)
def test_harmless_slack_leaves_an_optimum_optimal(instance, outcomes, form):
    """The busiest device's energy, through helper variables that equations define."""
    model = build_model(instance, form)
    model.spent, model.most = pyo.Var(model.devices), pyo.Var()
    model.defined = pyo.Constraint(model.devices, rule=lambda m, i: m.spent[i] == spent(m, i))
    model.at_most = pyo.Constraint(model.devices, rule=lambda m, i: m.spent[i] <= m.most)
    replace_objective(model, model.most)
    result = solve_model(model, gap=1e-6)
    assert (result.status, result.reason) == ("optimal", None)
    assert result.objective == pytest.approx(outcomes.energy.sum(axis=1).max(axis=1).min())
    assert sum(each.value for each in model.spent.values()) == pytest.approx(result.cost, rel=1e-4)


def test_an_objective_that_rewards_false_energy_is_not_optimal(instance, outcomes):
    model = build_model(instance, "bigm")
    replace_objective(model, model.energy, pyo.maximize)
    result = solve_model(model)
    assert result.status == "feasible" and "in truth" in result.reason
    assert result.objective == pytest.approx(result.cost, rel=1e-4)
    assert result.bound >= outcomes.energy.sum(axis=(1, 2)).max()


def test_a_constraint_that_only_false_energy_meets_gives_no_solution(instance, outcomes):
    model = build_model(instance, "bigm", strict=True)
    most = outcomes.energy.sum(axis=(1, 2)).max()
    model.wasteful = pyo.Constraint(expr=model.energy >= 1.001 * most)
    result = solve_model(model)
    assert result.status == "no_solution" and "breaks a constraint" in result.reason


def test_a_model_with_other_energies_is_not_optimal(instance):
    model = build_model(instance)
    for energy in model.task_energy.values():
        energy.expr = energy.expr / 2
    result = solve_model(model)
    assert result.status == "feasible" and "task_energy" in result.reason


@pytest.mark.parametrize("problem", ["p1", "p2", "p3"])
def test_a_partial_model_is_held_to_its_true_time(problem):
    model = build_model(generate("partial", devices=2, cells=1, problem=problem))
    result = solve_model(model, gap=1e-2)
    assert result.status == "optimal"
    for shares in model.band, model.cpu, model.server:
        shares.fix()
    model.offload[1].fix()
    model.offload[2].fix()
    model.limit = pyo.Constraint(expr=model.time <= 1e3)
    replace_objective(model, model.time, pyo.maximize)
    slow = solve_model(model)
    assert slow.status == "feasible" and "in truth" in slow.reason
    assert slow.objective == pytest.approx(slow.score.time_s, rel=1e-4)


def test_an_unbounded_model_has_a_status_of_its_own(instance):
    model = build_model(instance)
    model.gift = pyo.Var()
    model.cost.expr -= model.gift
    result = solve_model(model)
    assert (result.status, result.objective, result.decision) == ("unbounded", None, None)


@pytest.mark.parametrize("form", ["tight", "bigm"])
def test_the_sample_with_a_penalty_of_zero_is_solved(form):
    sample = load(Path(__file__).parent / "faults" / "penalty-zero.json")
    result = solve_model(build_model(sample, form))
    assert result.status == "optimal"
    assert evaluate(sample, result.decision).cost == pytest.approx(solve(sample).cost, rel=1e-4)


def optimum_of_file(reader, file):
    """What a solver that reads the file finds, with no help from offgap."""
    if reader == "gurobi":
        with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(str(file), env) as model:
            model.optimize()
            return model.ObjVal
    if reader == "glpsol":
        arguments = ["--lp" if file.suffix == ".lp" else "--freemps", file, "-o", "answer.txt"]
    else:
        arguments = [file, "-solve", "-solution", "answer.txt"]
    subprocess.run([program(reader), *arguments], cwd=file.parent, check=True, capture_output=True)
    answer = (file.parent / "answer.txt").read_text()
    return float(re.search(r"(Objective: .* =|Optimal - objective value) (\S+)", answer)[2])


@pytest.mark.parametrize("reader", ["glpsol", "cbc", "gurobi"])
@pytest.mark.parametrize("suffix", ["lp", "mps"])
@pytest.mark.parametrize("form", ["tight", "bigm"])
def test_other_solvers_read_an_exported_model(instance, reader, suffix, form, tmp_path):
    model, file = build_model(instance, form), tmp_path / f"model.{suffix}"
    export_model(model, file)
    assert optimum_of_file(reader, file) == pytest.approx(solve(instance).cost, rel=2e-4)

    model.either = Disjunction(expr=[[model.u[1, 1, 0] == 0], [model.u[1, 2, 0] == 0]])
    model.extra = pyo.Var(domain=pyo.Integers, bounds=(None, 2.5))
    replace_objective(model, 7 + model.extra - model.energy, pyo.maximize)
    export_model(model, file)
    sign = -1 if suffix == "mps" else 1
    best = solve_model(model).objective
    assert optimum_of_file(reader, file) == pytest.approx(sign * best, rel=2e-4)
