"""`greedy`: a causal rule that chooses each slot's batches together with its places."""

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.evaluator import search_penalty
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.joint.stepper import Observation, run_policy
from ...formulations.quantities import Ints
from ..budget import Budget
from ..method import Answer, Settings
from .cost_tables import CostTables
from .rules import round_robin_schedule


def greedy(data: JointInstance, budget: Budget, seed: int, settings: Settings) -> Answer:
    return Answer(greedy_schedule(data))


def schedule_within(data: JointInstance, budget: Budget) -> Schedule:
    """The greedy schedule if there is ample time for it, and else one that takes none."""
    seconds = 1e-3 * data.slots + 1e-5 * data.macro_gain.size + 1e-8 * data.cell_gain.size
    return greedy_schedule(data) if seconds < budget.remaining else round_robin_schedule(data)


def greedy_schedule(data: JointInstance) -> Schedule:
    """The schedule of `greedy_policy` over the whole horizon."""
    return run_policy(data, greedy_policy)


def greedy_policy(now: Observation) -> tuple[Ints, Ints]:
    """One slot's places and batches.

    Train when a window is due, assign the most expensive tasks first, then add samples until
    the slot has its minimum.
    """
    data = now.present
    tables = CostTables.with_fastest_uploads(data, search_penalty(data))
    due = data.batch_for(due_now(data, lacking_samples(now)))
    place = _most_expensive_first(tables, due)
    return place, data.batch_sizes[_filled(tables, place, due)]


def due_now(data: JointInstance, lacking: Ints) -> Ints:
    """What the open windows need from this slot, if each later one adds the largest batch."""
    return (lacking - np.arange(data.window)[:, None] * data.batch_sizes[-1]).max(axis=0)


def lacking_samples(now: Observation, staggered: bool = True) -> Ints:
    """ϕ×N: what each open window still lacks, starting with the one that closes now."""
    data, ahead = now.present, np.arange(now.present.window)[:, None]
    recent = np.vstack([now.recent, np.zeros(data.devices, np.int64)])
    lacking = physics.required_samples(data.window_samples) - recent[::-1].cumsum(axis=0)[::-1]
    first: int | Ints = data.first_checked_slot
    if staggered:
        # Devices heed the unchecked windows from different slots on, which spreads their turns.
        # The most efficient go first, since the first turn comes round most often.
        rank = np.argsort(np.argsort(physics.fit_energy(data, np.arange(data.devices), 1)))
        first = rank * (first + 1) // data.devices
    heeded = (first <= now.slot + ahead) & (now.slot + ahead < now.slots)
    return heeded * lacking.clip(0)


def _most_expensive_first(tables: CostTables, due: Ints) -> Ints:
    """Each task takes the emptiest cell in which it gains and makes no other task late."""
    data = tables.data
    device, cell = np.nonzero(data.cell_gain[0])
    if not data.cells_are_shared or not device.size:
        return tables.alone[1][0, np.arange(data.devices), due]
    if_local = tables.local_cost[0] + tables.penalty * (tables.local_cap[0] < due)
    limits = tables.load_limits(0, device, cell, if_local[device])
    links, usual = np.searchsorted(device, np.arange(data.devices + 1)), float(np.median(limits))
    place, load, limit = np.zeros(data.devices, np.int64), [0] * data.cells, [np.inf] * data.cells
    for i in np.argsort(-if_local).tolist():
        own = slice(links[i], links[i + 1])
        offers = []
        for j, most in zip(cell[own].tolist(), limits[own].tolist(), strict=True):
            spare = min(limit[j], most) - load[j]
            if spare > 0:
                # A task with a low limit lowers its cell's capacity, which counts double.
                lost = max(min(limit[j], usual) - most, 0)
                offers.append((spare - 2 * lost, most, j))
        if offers:
            _, most, j = max(offers)
            place[i], load[j], limit[j] = j + 1, load[j] + 1, min(limit[j], most)
    return place


def expected_trainers(data: JointInstance, due: Ints) -> Ints:
    """A little more than the windows and the minimum of one slot ask for."""
    for_minimum = physics.required_samples(data.slot_samples) // max(data.batch_sizes[-1], 1)
    return np.array([min(max((due > 0).sum(), for_minimum) + 2, data.devices)])


def _filled(tables: CostTables, place: Ints, due: Ints) -> Ints:
    """Cut each batch to what fits, and let the most efficient devices make up (19d)."""
    data, sizes = tables.data, tables.data.batch_sizes
    minimum, everyone = physics.required_samples(data.slot_samples), np.arange(data.devices)
    caps = tables.with_trainers(expected_trainers(data, due)).cost_and_caps(0, place)[1]
    batch = np.minimum(due, caps)
    lacking = minimum - sizes[batch].sum()
    if lacking > (sizes[caps] - sizes[batch]).sum():
        return batch
    for i in np.lexsort((batch == 0, physics.fit_energy(data, everyone, 1))):
        if lacking <= 0:
            break
        larger = min(data.batch_for(sizes[batch[i]] + lacking), caps[i])
        lacking, batch[i] = lacking - sizes[larger] + sizes[batch[i]], larger
    return batch
