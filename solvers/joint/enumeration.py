"""`enumerate`: score every schedule. It shares nothing with the other solvers but the evaluator."""

import math

import numpy as np

from ...formulations.errors import InputError
from ...formulations.joint.evaluator import simulate
from ...formulations.joint.instance import JointInstance, Schedule
from ..budget import Budget
from ..method import Answer, Settings
from . import infeasibility

MOST_SCHEDULES = 20_000_000
BLOCK = 8192


def run(data: JointInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    reachable, sizes = data.reachable.reshape(-1, data.cells + 1), data.batch_sizes
    choices = reachable.sum(axis=1) * len(sizes)
    if (digits := np.log10(choices).sum()) > math.log10(MOST_SCHEDULES):
        raise InputError(
            f"this instance has about 10^{digits:.0f} schedules, and enumerate takes at most "
            f"{MOST_SCHEDULES:,}; use the method 'exact'"
        )
    places, tasks = np.argsort(~reachable, axis=1, kind="stable"), np.arange(len(reachable))
    total, strides = int(choices.prod()), choices.cumprod() // choices
    best, schedule = math.inf, None
    for start in range(0, total, BLOCK):
        if start and budget.exhausted():
            return Answer(schedule)
        picks = np.arange(start, min(start + BLOCK, total))[:, None] // strides % choices
        place = places[tasks, picks // len(sizes)].reshape(-1, data.slots, data.devices)
        batch = sizes[picks % len(sizes)].reshape(place.shape)
        outcome = simulate(data, place, batch)
        costs = outcome.cost(data.penalty_j or 0.0).sum(axis=(1, 2))
        if data.penalty_j is None:
            costs[(outcome.breaches + outcome.overrun).any(axis=(1, 2))] = math.inf
        if costs[n := costs.argmin()] < best:
            best, schedule = float(costs[n]), Schedule(place[n], batch[n])
    if schedule is None:
        return Answer(reason=infeasibility.explain(data), details={"schedules": total})
    return Answer(schedule, best, details={"schedules": total})
