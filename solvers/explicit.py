"""The method `pyomo`, and `solve_model` for a model that the user has changed."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import pyomo.environ as pyo

from ..formulations.base import Instance
from ..formulations.errors import InputError
from ..formulations.families import FAMILIES, build_model, evaluate
from ..formulations.modelling import Origin
from .backends import Ending, run_solver
from .budget import DEFAULT_GAP, DEFAULT_TIME_LIMIT, Budget
from .deadline import OutOfTime, stopping_at_deadline
from .method import Answer
from .result import Status, finite, html_of, relative_gap
from .settings import PyomoSettings

for _family in FAMILIES.values():
    _family.model_builder()  # import the models now, off the clock


@dataclass(frozen=True)
class ModelResult:
    """`status`, `objective`, `bound` and `gap` are about the model's own objective and rows.

    `cost` and `score` are the evaluator's, as always. A relaxed model has no decision.
    """

    status: Status
    objective: float | None
    bound: float | None
    gap: float | None
    cost: float | None
    seconds: float
    decision: Any = field(repr=False)
    score: Any = field(repr=False)
    stopped_by: str | None
    details: dict[str, Any] = field(repr=False)

    _repr_html_ = html_of


def solve_model(
    model: Any,
    *,
    solver: str | None = None,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> ModelResult:
    """Solve a model from `build_model`. Its variables hold the solution afterwards."""
    if not isinstance(origin := getattr(model, "origin", None), Origin):
        raise InputError("solve_model needs a model that build_model made")
    budget = Budget(gap, time_limit)
    with budget.catching_interrupt():
        end = run_solver(model, budget, solver)
    seconds = budget.elapsed
    objective = decision = None
    if end.found:
        objective = pyo.value(next(model.component_data_objects(pyo.Objective, active=True)))
        decision = origin.read_decision and origin.read_decision(model)
    score = decision and evaluate(origin.instance, decision)
    proven = relative_gap(objective, finite(end.bound))
    status: Status = "infeasible" if end.infeasible else "no_solution"
    if end.found:
        status = "optimal" if proven is not None and proven <= budget.gap else "feasible"
    return ModelResult(
        status=status,
        objective=objective,
        bound=finite(end.bound),
        gap=proven,
        cost=score.cost if score else None,
        seconds=seconds,
        decision=decision,
        score=score,
        stopped_by=budget.stopped_by,
        details=_details(model, end),
    )


def run(instance: Instance, budget: Budget, seed: int, settings: PyomoSettings) -> Answer:
    try:
        with stopping_at_deadline(budget):
            model = build_model(instance, settings.form)
    except OutOfTime:
        return Answer()
    end = run_solver(model, budget, settings.solver, settings.options)
    details = _details(model, end)
    if end.infeasible:
        explain = resolve_name(f"{__package__}.{instance.family}.infeasibility:explain")
        return Answer(reason=explain(instance), details=details)
    decision = model.origin.read_decision(model) if end.found else None
    return Answer(decision, end.bound, details=details)


def _details(model: Any, end: Ending) -> dict[str, Any]:
    variables = list(model.component_data_objects(pyo.Var))
    return {
        "form": model.origin.form,
        "solver": end.solver,
        "variables": len(variables),
        "integers": sum(variable.is_integer() for variable in variables),
        "constraints": model.nconstraints(),
        "nodes": end.nodes,
    }
