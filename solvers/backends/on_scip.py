"""The SCIP back end, for nonlinear models."""

import math
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyscipopt

from ...formulations.errors import InputError, require_known
from ..deadline import OutOfTime, stopping_at_deadline
from .checking import first_broken, objective_at, rounded
from .interface import Outcome, Request, State
from .program import Program, Translation

STATES = {
    "optimal": State.SOLVED,
    "gaplimit": State.SOLVED,
    "infeasible": State.INFEASIBLE,
    "unbounded": State.UNBOUNDED,
    "inforunbd": State.UNBOUNDED,
    "timelimit": State.TIME_LIMIT,
    "userinterrupt": State.INTERRUPTED,  # SCIP swallows Ctrl-C
    "nodelimit": State.OTHER_LIMIT,
    "totalnodelimit": State.OTHER_LIMIT,
    "stallnodelimit": State.OTHER_LIMIT,
    "memlimit": State.OTHER_LIMIT,
    "sollimit": State.OTHER_LIMIT,
    "bestsollimit": State.OTHER_LIMIT,
    "restartlimit": State.OTHER_LIMIT,
}
HUGE = 1e15  # SCIP's numerics/hugeval


def _power(base: Any, exponent: float) -> Any:
    """PySCIPOpt would multiply (1 − x)³ out, and SCIP could then not see that it is convex."""
    return (pyscipopt.scip.buildGenExprObj(base) if exponent > 2 else base) ** exponent


_NAMES = "quicksum", "sqrt", "log", "exp", "sin", "cos"
FUNCTIONS = SimpleNamespace(power=_power, **{name: getattr(pyscipopt, name) for name in _NAMES})


def solve(program: Program, request: Request) -> Outcome:
    """Run SCIP on any program."""
    outcome = _run(program, request, presolve=True)
    is_broken = outcome.point is not None and first_broken(program, rounded(program, outcome.point))
    if is_broken and outcome.state is State.SOLVED:
        # Its tolerances hold in the presolved problem, and can be far wider in the original.
        with suppress(OutOfTime):
            again = _run(program, request, presolve=False)
            return replace(again, bound=max(outcome.bound, again.bound))
    return outcome


def _run(program: Program, request: Request, presolve: bool) -> Outcome:
    solver = pyscipopt.Model()
    if not presolve:
        solver.setPresolve(pyscipopt.SCIP_PARAMSETTING.OFF)
    solver.hideOutput("display/verblevel" not in request.options)
    with stopping_at_deadline(request.budget):
        columns = _add_columns(solver, program)
        translation = Translation(program, columns, FUNCTIONS)
        _add_rows(solver, program, translation, columns)
        epigraph = _add_objective(solver, program, translation)
    if request.start is not None:
        start = solver.createSol()
        for column, value in zip(columns, request.start.tolist(), strict=True):
            solver.setSolVal(start, column, value)
        if epigraph is not None:
            linear_part = program.linear.cost @ request.start + program.linear.offset
            solver.setSolVal(start, epigraph, objective_at(program, request.start) - linear_part)
        solver.addSol(start)
    seconds = min(request.budget.remaining, solver.infinity())
    defaults = {"limits/time": seconds, "limits/gap": request.gap, "numerics/feastol": 1e-7}
    _set_options(solver, defaults | dict(request.options))
    try:
        solver.optimize()
        state = STATES.get(solver.getStatus(), State.FAILED)
    except Exception:  # PySCIPOpt has no narrower class for an error in SCIP's LP solver
        state = State.FAILED
    point = None
    if solver.getNSols():
        best = solver.getBestSol()
        point = np.array([solver.getSolVal(best, column) for column in columns])
        # It follows an endless curve out to its own infinity, and calls the end optimal.
        has_no_limit = np.isinf(np.where(point > 0, program.linear.upper, program.linear.lower))
        if (np.abs(point[has_no_limit]) >= HUGE).any() or solver.getSolObjVal(best) <= -1e4 * HUGE:
            state = State.UNBOUNDED
    bound = solver.getDualbound()
    bound = -math.inf if solver.isInfinity(abs(bound)) else bound
    return Outcome(state, point, bound, solver.getNTotalNodes())


def _add_columns(solver: Any, program: Program) -> list[Any]:
    linear = program.linear
    return [
        solver.addVar(lb=_finite(lower), ub=_finite(upper), vtype="I" if is_integer else "C")
        for lower, upper, is_integer in zip(linear.lower, linear.upper, linear.integer, strict=True)
    ]


def _add_rows(solver: Any, program: Program, translation: Translation, columns: list[Any]) -> None:
    for lower, terms, upper in translation.rows():
        solver.addCons(pyscipopt.ExprCons(_total(terms), _finite(lower), _finite(upper)))
    for level, members, weights in program.ordered_sets:
        add = solver.addConsSOS1 if level == 1 else solver.addConsSOS2
        add([columns[member] for member in members], weights)


def _add_objective(solver: Any, program: Program, translation: Translation) -> Any:
    """SCIP's objective is linear, so a variable stands for the nonlinear part. It is returned."""
    terms, epigraph = [term.over() for term in translation.objective()], None
    if program.nonlinear_objective:
        epigraph = solver.addVar(lb=None)
        solver.addCons(terms.pop() - epigraph <= 0)
        terms.append(epigraph)
    solver.setObjective(pyscipopt.quicksum(terms) + program.linear.offset)
    return epigraph


def _total(terms: list[Any]) -> Any:
    return pyscipopt.quicksum(terms[:-1]) + terms[-1]  # only the last term can be nonlinear


def _set_options(solver: Any, options: dict[str, Any]) -> None:
    known = solver.getParams()
    for name, value in options.items():
        require_known("SCIP option", name, known)
        try:
            solver.setParam(name, value)
        except (TypeError, ValueError):
            raise InputError(f"SCIP refuses {value!r:.40} for its option {name}") from None


def _finite(limit: float) -> float | None:
    return float(limit) if math.isfinite(limit) else None
