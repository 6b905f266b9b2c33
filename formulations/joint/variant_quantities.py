"""The quantities of a schedule that a variant of `joint` reads from `q`."""

from typing import Any

import numpy as np

from ..quantities import Floats, Ints
from .evaluator import Outcome, simulate
from .instance import JointInstance, Schedule


def quantities(data: JointInstance, schedule: Schedule) -> tuple[dict[str, Any], Floats]:
    """The quantities of one schedule or a stack, and its count of broken hard constraints."""
    outcome = simulate(data, schedule.place, schedule.batch)
    values = quantities_of(data, schedule.place, schedule.batch, outcome)
    return values, hard_faults(data, outcome).sum(axis=(-2, -1), dtype=float)


def quantities_of(
    data: JointInstance, place: Ints, batch: Ints, outcome: Outcome
) -> dict[str, Any]:
    """`cost` is one number, `place` is ...×T×N×(M+1), and the others are ...×T×N.

    Flags are 0.0 and 1.0, so that arithmetic on them means the same as in a model.
    """
    values = {
        "cost": outcome.cost(data.penalty_j or 0.0).sum(axis=(-2, -1)),
        "energy": outcome.energy,
        "task_energy": outcome.task_energy,
        "training_energy": outcome.training_energy,
        "delay": outcome.finish,
        "late": outcome.late,
        "offloaded": place > 0,
        "trains": batch > 0,
        "batch": batch,
        "counted": outcome.counted,
        "place": place[..., None] == np.arange(data.cells + 1),
    }
    return {name: value.astype(float, copy=False) for name, value in values.items()}


def hard_faults(data: JointInstance, outcome: Outcome) -> Ints:
    """...×T×N: the constraints of (19) that each device breaks, if the instance has no penalty."""
    if data.penalty_j is not None:
        return np.zeros(outcome.late.shape, np.int64)
    return outcome.breaches + outcome.overrun
