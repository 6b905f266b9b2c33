"""The quantities of a schedule that a variant of `wireless` reads from `q`."""

from typing import Any

import numpy as np

from ..quantities import Floats
from .evaluator import simulate
from .instance import Schedule, WirelessInstance


def quantities(data: WirelessInstance, schedule: Schedule) -> tuple[dict[str, Any], Floats]:
    """The quantities of one schedule or a stack, and how far it overruns the frame.

    `objective` and `harvest` are one number, and the others are ...×N.
    """
    outcome = simulate(data, schedule)
    values = {
        "objective": outcome.objective,
        "harvest": outcome.harvest,
        "rate": outcome.rate,
        "offload": np.asarray(schedule.offload, float),
        "send": outcome.send,
    }
    return values, outcome.overrun
