"""From paths of batches, which may clash with the places and the floors, to a good schedule."""

import numpy as np

from ...formulations.joint.instance import Schedule
from ...formulations.quantities import Floats, Ints
from .problem import Problem
from .tables import Tables


def schedule_for(problem: Problem, paths: Ints, order: Ints) -> Schedule:
    """Seat the tasks for these batches, then let the devices in `order` choose theirs again."""
    tables = problem.tables
    for _ in range(3):
        if problem.pooled:
            tables = problem.tables_for(np.maximum((paths > 0).sum(axis=1), tables.trainers))
        costs, place = _seated(problem, tables, paths)
        clashing = np.flatnonzero(np.isinf(np.take_along_axis(costs, paths[..., None], 2)).any(axis=0))
        turns = np.r_[clashing, order]
        paths = problem.replanned(paths, costs, 0.9, turns)
        paths = problem.replanned(paths, costs, 0.0, turns)
        if not problem.pooled or ((paths > 0).sum(axis=1) <= tables.trainers).all():
            break
    if place.ndim == 3:
        place = np.take_along_axis(place, paths[..., None], 2)[..., 0]
    return Schedule(place, problem.data.batch_sizes[paths])


def _seated(problem: Problem, tables: Tables, paths: Ints) -> tuple[Floats, Ints]:
    """The cost of each batch, and the place: one for each batch unless cells are shared."""
    if not problem.rooms:
        return problem.alone if tables is problem.tables else tables.alone()
    batches = np.arange(len(problem.sizes))
    # A lost batch is made up by another device at about its own cost, or else windows fall short.
    training = problem.tables.training()
    lost = np.take_along_axis(training, paths[..., None], 2) + problem.penalty
    places, caps = [], []
    for room in problem.rooms:
        place = room.seat((batches < paths[room.slot, :, None]) * lost[room.slot]).place
        places.append(place)
        caps.append(room.seating(place, tables).caps)
    return tables.training(np.array(caps)), np.array(places)
