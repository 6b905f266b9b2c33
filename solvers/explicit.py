"""The method `pyomo`: build the explicit model, and solve it."""

from pkgutil import resolve_name
from typing import Any

import pyomo.environ as pyo

from ..formulations.base import Instance
from ..formulations.families import FAMILIES, build_model
from .backends import Ending, run_solver
from .budget import Budget
from .deadline import OutOfTime, stopping_at_deadline
from .method import Answer
from .settings import PyomoSettings

for _family in FAMILIES.values():
    _family.model_builder()  # import the models now, off the clock


def run(instance: Instance, budget: Budget, seed: int, settings: PyomoSettings) -> Answer:
    """The solver's decision and bound. Building the model counts towards the time limit."""
    try:
        with stopping_at_deadline(budget):
            model = build_model(instance, settings.form)
    except OutOfTime:
        return Answer()
    end = run_solver(model, budget, settings.solver, settings.options)
    details = model_details(model, end)
    if end.infeasible:
        explain = resolve_name(f"{__package__}.{instance.family}.infeasibility:explain")
        return Answer(reason=explain(instance), details=details)
    if end.reason is not None:
        details["solver_trouble"] = end.reason
    decision = model.origin.read_decision(model) if end.found else None
    return Answer(decision, end.bound, details=details)


def model_details(model: Any, end: Ending) -> dict[str, Any]:
    """The model's form and size, and who solved it, for a result's `details`."""
    variables = list(model.component_data_objects(pyo.Var))
    return {
        "form": model.origin.form,
        "solver": end.solver,
        "variables": len(variables),
        "integers": sum(variable.is_integer() for variable in variables),
        "constraints": model.nconstraints(),
        "nodes": end.nodes,
    }
