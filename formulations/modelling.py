"""What every Pyomo model carries so that a solution can be read back and scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pyomo.environ as pyo

from .base import Decision, Instance
from .errors import InputError


@dataclass(frozen=True)
class Origin:
    """Stored on a model as `model.origin`."""

    instance: Instance
    form: str
    read_decision: Callable[[Any], Decision] | None  # None once the model is relaxed
    cost_scale: float = 1.0  # a solver divides the cost by this, to bring it near 1

    def __deepcopy__(self, memo: object) -> "Origin":
        return self


def active_objective(model: Any) -> Any:
    """The model's one active objective."""
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        raise InputError(
            f"the model has {len(objectives)} active objectives and needs one; "
            "call model.cost.deactivate() when you add your own"
        )
    return objectives[0]


def relax(model: Any) -> None:
    """Let integer variables take fractions. The solution is then a bound, not a decision."""
    pyo.TransformationFactory("core.relax_integer_vars").apply_to(model)
    model.origin = replace(model.origin, read_decision=None)
