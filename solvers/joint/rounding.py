"""From paths of batches, which may clash with the places and the minimums, to a good schedule."""

import numpy as np

from ...formulations.joint.instance import Schedule
from ...formulations.quantities import Floats, Ints
from ..budget import Budget
from .branches import Mixture
from .clock import require_time
from .cost_tables import CostTables
from .problem import Problem


def integer_schedule(problem: Problem, tables: CostTables, mixture: Mixture) -> Schedule:
    """With integer paths, every assignment in the mixture fits them, and all cost the same."""
    return _schedule(
        problem, mixture.paths, mixture.places if problem.assigners else tables.alone[1]
    )


def schedule_for(problem: Problem, paths: Ints, order: Ints, budget: Budget) -> Schedule:
    """Assign the tasks for these batches, then let the devices in `order` choose theirs again."""
    tables, trainers = problem.tables, problem.tables.trainer_counts.least
    for _ in range(3):
        if problem.pooled:
            trainers = np.maximum((paths > 0).sum(axis=1), trainers)
            tables = problem.tables.with_trainers(trainers)
        costs, place = _assigned(problem, tables, paths, budget)
        clashing = np.isinf(np.take_along_axis(costs, paths[..., None], 2)).any(axis=(0, 2))
        turns = np.r_[np.flatnonzero(clashing), order]
        for softness in (0.9, 0.0):
            paths = problem.reoptimised(paths, costs, softness, turns, budget)
        if not problem.pooled or ((paths > 0).sum(axis=1) <= trainers).all():
            break
    return _schedule(problem, paths, place)


def _schedule(problem: Problem, paths: Ints, place: Ints) -> Schedule:
    if place.ndim == 3:
        place = np.take_along_axis(place, paths[..., None], 2)[..., 0]
    return Schedule(place, problem.data.batch_sizes[paths])


def _assigned(
    problem: Problem, tables: CostTables, paths: Ints, budget: Budget
) -> tuple[Floats, Ints]:
    """The cost of each batch, and the place: one for each batch unless cells are shared."""
    if not problem.assigners:
        return tables.alone
    batches = np.arange(len(problem.sizes))
    # Another device can make up a lost batch, but its own windows may then fall short.
    lost = problem.penalty + problem.tables.fit_energy[np.arange(paths.shape[1]), paths]
    caps, place = np.empty_like(paths), np.empty_like(paths)
    for t, assigner in enumerate(problem.assigners):
        require_time(budget)
        too_small = batches < paths[t, :, None]
        assignment = assigner.assign(too_small * lost[t, :, None], tables=tables)
        caps[t], place[t] = assignment.caps, assignment.place
    return tables.training(caps), place
