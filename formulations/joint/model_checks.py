"""What a changed `joint` model is held to: its deadlines and minimum samples, and the evaluator."""

from typing import Any

import numpy as np

from ..modelling import ModelChecks, TrueValue, active_objective
from . import physics
from .evaluator import simulate
from .instance import Schedule

PENALTY_VARIABLES = ("late", "window_short", "slot_short")
TOLERANCE = 1e-6  # of the largest energy or time


def penalty_variables(m: Any) -> list[Any]:
    """The binaries that excuse a missed deadline or a lack of samples."""
    penalty = m.origin.instance.penalty_j
    if penalty is None:
        return []
    objective = active_objective(m)
    if penalty == 0 and objective is m.component("cost") and objective.expr is m.energy:
        return []  # the instance itself makes them free
    return [each for name in PENALTY_VARIABLES for each in m.component(name).values()]


def true_values(m: Any, schedule: Schedule) -> list[TrueValue]:
    """The evaluator's figure for each energy, time and penalty variable that this form has."""
    data = m.origin.instance
    outcome = simulate(data, schedule.place, schedule.batch)
    sending = np.where(schedule.place > 0, outcome.busy, 0)
    uploading = np.where(schedule.batch > 0, outcome.upload, 0)
    fitting = physics.fit_time(data, np.arange(data.devices), schedule.batch)
    joules = TOLERANCE * (float(outcome.energy.max()) or 1.0)
    seconds = TOLERANCE * max(data.slot_s, float(sending.max()))
    # The figures, their tolerance, and whether the model may hold less. It may hold fewer
    # violations because a user may switch a constraint off.
    figures = {
        "task_energy": (outcome.task_energy, joules, False),
        "training_energy": (outcome.training_energy, joules, False),
        "sending": (sending, seconds, False),
        "uploading": (uploading, seconds, False),
        "overlap": (np.maximum(sending, fitting), seconds, True),
        "late": (outcome.late, 0.5, True),
        "window_short": (outcome.window_short, 0.5, True),
        "slot_short": (outcome.slot_short[:, 0], 0.5, True),
    }
    return [
        TrueValue(quantity, float(values[tuple(np.atleast_1d(index) - 1)]), tolerance, may_be_less)
        for name, (values, tolerance, may_be_less) in figures.items()
        if m.component(name) is not None
        for index, quantity in m.component(name).items()
    ]


CHECKS = ModelChecks(
    decisions=("u", "h"),
    true_values=true_values,
    penalty_variables=penalty_variables,
    soft_constraints=("deadline", "window_floor", "slot_floor", "slot_floor_rounded"),
)
