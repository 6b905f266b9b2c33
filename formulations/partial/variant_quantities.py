"""The quantities of an allocation that a variant of `partial` reads from `q`."""

from typing import Any

import numpy as np

from ..quantities import Floats
from .evaluator import as_scored, simulate
from .instance import Allocation, PartialInstance
from .physics import Loads

__all__ = ["as_scored", "quantities"]


def quantities(data: PartialInstance, shares: Allocation) -> tuple[dict[str, Any], Floats]:
    """The quantities of one allocation or a stack, and how far it is from feasible.

    `cost` and `round_time` are one number, and the others are ...×N.
    """
    outcome = simulate(data, shares)
    energy = outcome.device_energy
    if data.problem == "p1":  # its energy (20) counts the upload of the model
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            model_s = Loads.of(data, shares.local_iterations).model_s / shares.band
            energy = energy + data.power_w * model_s
    values = {
        "cost": outcome.cost[()],
        "round_time": outcome.time[()],
        "energy": energy,
        "time": outcome.device_time,
    }
    for name in ("offload", "band", "cpu", "server"):
        values[name] = np.broadcast_to(shares[name], energy.shape)
    return values, outcome.infeasibility
