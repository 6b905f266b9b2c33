"""`ga`: a genetic algorithm over whole schedules, started from `greedy`.

Slots are nearly independent in their places. So a child takes each slot from the parent that
does better there, and keeps a mutation only in the slots where it did no harm. Every slot then
evolves at once, for the price of one evaluation.
"""

import numpy as np

from ...formulations.joint.evaluator import search_penalty, simulate
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.quantities import Floats, Ints
from ..budget import Budget
from ..evolution import Individual, evolve, seeded
from ..method import Answer
from ..settings import GaSettings
from . import ga_operators as operators
from .ga_operators import BATCH, DRAWS, PLACE
from .greedy import greedy_schedule
from .tables import Tables


def run(data: JointInstance, budget: Budget, seed: int, settings: GaSettings) -> Answer:
    penalty = search_penalty(data)
    hints = _hints(Tables.uncrowded(data, penalty))

    def costs_of(genes: Ints) -> Floats:
        """A term for each slot's tasks, and a last one for all training."""
        outcome = simulate(data, genes[:, PLACE], data.batch_sizes[genes[:, BATCH]])
        # An overrun never helps, and charging it here shows which slot caused it.
        faults = outcome.late.sum(axis=2) + outcome.overrun.sum(axis=2)
        short = outcome.window_short.sum(axis=(1, 2)) + data.devices * outcome.slot_short.sum(
            axis=(1, 2)
        )
        training = outcome.training_energy.sum(axis=(1, 2)) + penalty * short
        return np.column_stack([outcome.task_energy.sum(axis=2) + penalty * faults, training])

    def mate(a: Individual, b: Individual) -> None:
        operators.take_better(a.genes, b.genes, a.parts, b.parts)
        a.parts = b.parts = np.minimum(a.parts, b.parts)

    def mutate(genes: Ints) -> None:
        operators.mutate(genes, *hints, rng.random((data.slots + 1, DRAWS)))

    def review(child: Individual, parts: Floats) -> bool:
        return operators.undo_losses(child.genes, child.parts, parts)

    start = greedy_schedule(data)
    genes = np.array([start.place, np.searchsorted(data.batch_sizes, start.batch), start.place])
    with seeded(seed) as rng:
        first = np.repeat(genes[None], settings.population, axis=0)
        best, evaluations = evolve(first, costs_of, mate, mutate, settings, budget, review)
    schedule = Schedule(best[PLACE], data.batch_sizes[best[BATCH]])
    return Answer(schedule, details={"evaluations": evaluations})


def _hints(tables: Tables) -> tuple[Floats, Ints, Ints, float, int]:
    """Each place's cost when empty and its load limit, and the caps at home."""
    data = tables.data
    t, i, j = np.nonzero(data.cell_gain)
    costs, limits = np.full(data.reachable.shape, np.inf), np.zeros(data.reachable.shape, np.int64)
    costs[..., 0], costs[t, i, j + 1] = tables.local_cost, tables.remote(t, i, j, 1)[0]
    limits[t, i, j + 1] = tables.load_limits(t, i, j, tables.local_cost[t, i])
    return costs, limits, tables.local_cap, float(tables.penalty), len(data.batch_sizes)
