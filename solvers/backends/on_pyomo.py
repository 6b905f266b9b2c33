"""The back end for every other solver that Pyomo knows, through one of its two interfaces."""

import math
import subprocess
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import ApplicationError, PyomoException
from pyomo.common.log import LoggingIntercept
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import TerminationCondition

from ...formulations.errors import InputError
from ...formulations.quantities import Floats
from ..deadline import stopping_at_deadline
from .interface import Outcome, Request, State
from .program import Program, Translation

CURRENT_STATES = {
    TerminationCondition.convergenceCriteriaSatisfied: State.SOLVED,
    TerminationCondition.provenInfeasible: State.INFEASIBLE,
    TerminationCondition.unbounded: State.UNBOUNDED,
    TerminationCondition.infeasibleOrUnbounded: State.UNBOUNDED,
    TerminationCondition.maxTimeLimit: State.TIME_LIMIT,
    TerminationCondition.interrupted: State.INTERRUPTED,
    TerminationCondition.iterationLimit: State.OTHER_LIMIT,
}
LEGACY_STATES = {
    pyo.TerminationCondition.optimal: State.SOLVED,
    pyo.TerminationCondition.locallyOptimal: State.SOLVED,
    pyo.TerminationCondition.infeasible: State.INFEASIBLE,
    pyo.TerminationCondition.unbounded: State.UNBOUNDED,
    pyo.TerminationCondition.infeasibleOrUnbounded: State.UNBOUNDED,
    pyo.TerminationCondition.maxTimeLimit: State.TIME_LIMIT,
    pyo.TerminationCondition.userInterrupt: State.INTERRUPTED,
    pyo.TerminationCondition.maxIterations: State.OTHER_LIMIT,
}


def solve(name: str, program: Program, request: Request) -> Outcome:
    """Run the named solver. It proves something only if it is known to be global."""
    with LoggingIntercept(module="pyomo"):
        factory = SolverFactory if name in SolverFactory else pyo.SolverFactory
        solver = factory(name) if name in factory else None
        try:
            if solver is None or not solver.available():
                raise ApplicationError
        except (ApplicationError, ImportError):
            raise InputError(
                f"Pyomo finds no solver named '{name}'; install it, or use highs or scip"
            ) from None
        with stopping_at_deadline(request.budget):
            model = _as_model(program, request.start)
        try:
            run = _run_current if factory is SolverFactory else _run_legacy
            outcome, is_global = run(solver, model, request, program.is_linear)
        except subprocess.TimeoutExpired:
            return Outcome(State.TIME_LIMIT)
        except (ApplicationError, PyomoException, RuntimeError, ValueError) as error:
            raise InputError(f"the solver '{name}' cannot take this model: {error}") from None
    if is_global:
        return outcome
    is_claim = outcome.state in (State.INFEASIBLE, State.UNBOUNDED)
    return Outcome(State.FAILED if is_claim else outcome.state, outcome.point)


def _as_model(program: Program, start: Floats | None) -> Any:
    linear, model = program.linear, pyo.ConcreteModel()
    model.x = pyo.Var(range(len(linear.cost)))
    for j, column in model.x.items():
        column.domain = pyo.Integers if linear.integer[j] else pyo.Reals
        column.bounds = float(linear.lower[j]), float(linear.upper[j])
        if start is not None:
            column.set_value(float(start[j]), skip_validation=True)
        elif (value := program.variables[j].value) is not None:  # a local solver starts here
            column.set_value(value / float(program.units[j]), skip_validation=True)
    translation = Translation(program, list(model.x.values()), pyo)
    model.rows = pyo.ConstraintList()
    for lower, terms, upper in translation.rows():
        model.rows.add(sum(terms) == lower if lower == upper else (lower, sum(terms), upper))
    for number, (level, members, weights) in enumerate(program.ordered_sets):
        rule = [model.x[member] for member in members], weights
        model.add_component(f"sos{number}", pyo.SOSConstraint(rule=lambda m, r=rule: r, sos=level))
    costs = sum(term.over() for term in translation.objective())
    model.cost = pyo.Objective(expr=costs + linear.offset)
    return model


def _run_current(
    solver: Any, model: Any, request: Request, is_linear: bool
) -> tuple[Outcome, bool]:
    is_global = "rel_gap" in solver.config  # a local solver, such as Ipopt, has no gap
    results = solver.solve(
        model,
        time_limit=None if request.budget.time_limit is None else request.budget.remaining,
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
        solver_options=dict(request.options),
        **({"rel_gap": request.gap, "abs_gap": 0.0} if is_global else {}),
    )
    point = None
    if results.incumbent_objective is not None:
        results.solution_loader.load_vars()
        point = _point(model)
    state = CURRENT_STATES.get(results.termination_condition, State.FAILED)
    return Outcome(state, point, _bound(results.objective_bound)), is_global


def _run_legacy(solver: Any, model: Any, request: Request, is_linear: bool) -> tuple[Outcome, bool]:
    """These interfaces do not say whether a solver is global, so only linear models get a bound."""
    settings: dict[str, Any] = {"options": dict(request.options)} if request.options else {}
    if request.budget.time_limit is not None:
        settings["timelimit"] = math.ceil(request.budget.remaining)
    results = solver.solve(model, load_solutions=False, **settings)
    state = LEGACY_STATES.get(results.solver.termination_condition, State.FAILED)
    point = None
    if len(results.solution) and state is not State.INFEASIBLE:
        model.solutions.load_from(results)
        point = _point(model)
    return Outcome(state, point, _bound(results.problem.lower_bound)), is_linear


def _point(model: Any) -> Floats:
    return np.array([column.value or 0.0 for column in model.x.values()], float)


def _bound(value: Any) -> float:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else -math.inf
