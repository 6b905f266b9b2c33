"""Solves a Pyomo model on HiGHS, SCIP or any other solver, with one vocabulary for the end."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo
import pyscipopt  # noqa: F401  (Pyomo would import it later, on the clock)
from pyomo.common.collections import ComponentMap
from pyomo.common.log import LoggingIntercept
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import TerminationCondition
from pyomo.repn import generate_standard_repn

from ..formulations.errors import InputError
from .budget import Budget
from .highs import LinearProgram, solve_program


@dataclass(frozen=True)
class Ending:
    """If `found`, the model's variables hold the point. The bound is in the model's own sense."""

    solver: str
    found: bool
    infeasible: bool
    bound: float | None
    nodes: int | None


def run_solver(model: Any, budget: Budget, solver: str | None = None) -> Ending:
    """With no solver named: HiGHS for a linear model, and SCIP for any other."""
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        raise InputError(
            f"the model has {len(objectives)} active objectives and needs one; "
            "call model.cost.deactivate() when you add your own"
        )
    # Stop a little early, so that the evaluator's own figure is within the gap too.
    objective, gap = objectives[0], budget.gap * 0.98
    name = None if solver is None else solver.lower()
    if name in (None, "highs") and (linear := _linear_program(model, objective)):
        return _on_highs(*linear, int(objective.sense), budget, gap)
    if name == "highs":
        raise InputError("HiGHS solves only linear models, and this is not one; use scip")
    if name is None or name == "scip":
        return _on_scip(model, objective, budget, gap)
    if name in SolverFactory:
        return _on_current_interface(model, name, budget, gap, {})
    return _on_legacy_interface(model, name, objective, budget)


def _linear_program(model: Any, objective: Any) -> tuple[LinearProgram, list[Any]] | None:
    if any(model.component_data_objects(pyo.SOSConstraint, active=True)):
        return None
    index = ComponentMap()
    starts, columns, values, limits = [0], [], [], []
    rows = model.component_data_objects(pyo.Constraint, active=True)
    for lower, body, upper in [
        *(row.to_bounded_expression(evaluate_bounds=True) for row in rows),
        (None, int(objective.sense) * objective.expr, None),
    ]:
        terms = generate_standard_repn(body, quadratic=False)
        if not terms.is_linear():
            return None
        columns += [index.setdefault(variable, len(index)) for variable in terms.linear_vars]
        values += terms.linear_coefs
        starts.append(len(columns))
        limits.append(_limits(lower, upper, terms.constant))
    variables, split = list(index), starts[-2]
    cost = np.zeros(len(variables))
    cost[columns[split:]] = values[split:]
    bounds = np.array([_limits(*variable.bounds) for variable in variables]).reshape(-1, 2)
    row_limits = np.array(limits)[:-1]
    program = LinearProgram(
        cost,
        bounds[:, 0],
        bounds[:, 1],
        np.array([variable.is_integer() for variable in variables], bool),
        np.array(starts[:-1]),
        np.array(columns[:split], np.int64),
        np.array(values[:split], float),
        row_limits[:, 0],
        row_limits[:, 1],
        float(terms.constant),
    )
    return program, variables


def _limits(lower: float | None, upper: float | None, shift: float = 0.0) -> tuple[float, float]:
    return (
        -math.inf if lower is None else lower - shift,
        math.inf if upper is None else upper - shift,
    )


def _on_highs(
    program: LinearProgram, variables: list[Any], sense: int, budget: Budget, gap: float
) -> Ending:
    solution = solve_program(program, budget, gap, watch=budget.report)
    if solution.point is not None:
        point = np.where(program.integer, solution.point.round(), solution.point)
        for variable, value in zip(variables, point.tolist(), strict=True):
            variable.set_value(value, skip_validation=True)
    found, infeasible = solution.point is not None, solution.bound == math.inf
    return Ending("highs", found, infeasible, sense * solution.bound, solution.nodes)


def _on_scip(model: Any, objective: Any, budget: Budget, gap: float) -> Ending:
    # With its log on, SCIP can block on Pyomo's pipe. Its tolerance is absolute below 1.
    options = {"display/verblevel": 0, "numerics/feastol": 1e-7}
    scale = model.origin.cost_scale if objective is model.component("cost") else 1.0
    with _scaled(objective, scale):
        end = _on_current_interface(model, "scip_direct", budget, gap, options)
    return Ending("scip", end.found, end.infeasible, end.bound and end.bound * scale, end.nodes)


@contextmanager
def _scaled(objective: Any, scale: float) -> Iterator[None]:
    original = objective.expr
    objective.expr = original / scale
    try:
        yield
    finally:
        objective.expr = original


def _on_current_interface(
    model: Any, name: str, budget: Budget, gap: float, options: dict[str, Any]
) -> Ending:
    solver = SolverFactory(name)
    if not solver.available():
        raise InputError(f"the solver '{name}' is not installed; use highs or scip")
    is_global = "rel_gap" in solver.config  # a local solver, such as Ipopt, proves nothing
    results = solver.solve(
        model,
        time_limit=None if math.isinf(budget.remaining) else budget.remaining,
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
        solver_options=options,
        **({"rel_gap": gap, "abs_gap": 0.0} if is_global else {}),
    )
    end = results.termination_condition
    budget.interrupted |= end == TerminationCondition.interrupted  # SCIP swallows Ctrl-C
    budget.timed_out |= end == TerminationCondition.maxTimeLimit
    found = results.incumbent_objective is not None
    if found:
        with LoggingIntercept(module="pyomo.core"):  # values a hair outside their bounds
            results.solution_loader.load_vars()
    infeasible = is_global and end == TerminationCondition.provenInfeasible
    bound = results.objective_bound if is_global else None
    return Ending(name, found, infeasible, bound, results.extra_info.value().get("NNodes"))


def _on_legacy_interface(model: Any, name: str, objective: Any, budget: Budget) -> Ending:
    with LoggingIntercept(module="pyomo"):
        solver = pyo.SolverFactory(name) if name in pyo.SolverFactory else None
        if solver is None or not solver.available(exception_flag=False):
            raise InputError(
                f"Pyomo finds no solver named '{name}'; install it, or use highs or scip"
            )
    limit = {} if math.isinf(budget.remaining) else {"timelimit": math.ceil(budget.remaining)}
    try:
        with LoggingIntercept(module="pyomo"):
            results = solver.solve(model, load_solutions=False, **limit)
    except ValueError as error:
        raise InputError(f"the solver '{name}' cannot take this model: {error}") from None
    end = results.solver.termination_condition
    budget.timed_out |= end == pyo.TerminationCondition.maxTimeLimit
    found = len(results.solution) > 0 and end != pyo.TerminationCondition.infeasible
    if found:
        with LoggingIntercept(module="pyomo"):
            model.solutions.load_from(results)
    # These interfaces do not say whether a solver is global, so trust them on linear models only.
    if _linear_program(model, objective) is None:
        return Ending(name, found, False, None, None)
    problem = results.problem
    bound = problem.lower_bound if objective.is_minimizing() else problem.upper_bound
    return Ending(name, found, end == pyo.TerminationCondition.infeasible, bound, None)
