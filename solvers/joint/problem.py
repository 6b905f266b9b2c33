"""A joint instance as the exact solver sees it: paths of batches, and seatings of slots."""

from math import inf

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.evaluator import simulate
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.joint.sample_cuts import in_steps
from ...formulations.quantities import Floats, Ints
from ..budget import Budget
from .clock import require_time
from .paths import cheapest_paths, replan, window_fines
from .seating import SlotRoom
from .tables import Tables
from .windows import TooLargeError, Windows

MOST_TABLE_ENTRIES = 60_000_000
MOST_PATH_VALUES = 100_000_000
STEPS_AT_ONCE = 100_000_000  # between two looks at the clock


class Problem:
    """(19) itself is solved with a penalty above the energy of any feasible schedule."""

    def __init__(self, data: JointInstance) -> None:
        if data.macro_gain.size * len(data.batch_sizes) > MOST_TABLE_ENTRIES:
            raise TooLargeError("slots × devices × batch sizes is too large for its tables")
        self.data, self.windows = data, Windows.of(data)
        if len(self.windows.following) * data.slots > MOST_PATH_VALUES:
            raise TooLargeError("the horizon is too long for so many window states")
        t, i = np.arange(data.slots)[:, None], np.arange(data.devices)
        local, sending = physics.local_energy(data, t, i), data.power_w * data.slot_s
        fit = physics.fit_energy(data, i, data.batch_sizes[-1])
        dearest_feasible = float((np.maximum(local, sending) + fit + sending).sum()) * 1.001
        self.penalty = 2 * dearest_feasible if data.penalty_j is None else data.penalty_j
        self.infeasible_above = dearest_feasible if data.penalty_j is None else inf
        self.slot_fine = self.penalty * data.devices
        self.sizes, self.floor = in_steps(data)
        unslowed = physics.unslowed_users(data.macro_link_hz, data.macro_pool_hz, data.devices)
        self.pooled = unslowed < data.devices and len(self.sizes) > 1 and data.model_bits > 0
        self.fines = self.penalty * self.windows.falls_short
        self.tables = Tables.uncrowded(data, self.penalty)
        self.rooms: list[SlotRoom] = []

    def open_rooms(self, budget: Budget) -> None:
        """Set up each slot's assignment problem, if cells are shared."""
        while self.data.cells_are_shared and len(self.rooms) < self.data.slots:
            require_time(budget)
            self.rooms.append(SlotRoom(self.tables, len(self.rooms)))

    def cheapest(self, costs: Floats, budget: Budget) -> tuple[Ints, Floats]:
        """Each device's cheapest path (slots × devices) and its cost, by costs of each batch."""
        following, first = self.windows.following, self.windows.first
        at_once = max(STEPS_AT_ONCE // (len(costs) * self.fines.size), 1)
        paths, totals = np.empty(costs.shape[:2], np.int64), np.empty(len(first))
        for start in range(0, len(first), at_once):
            require_time(budget)
            some = slice(start, start + at_once)
            own = np.ascontiguousarray(costs[:, some])
            paths[:, some], totals[some] = cheapest_paths(own, following, self.fines, first[some])
        return paths, totals

    def likely_price(self) -> float:
        """Of a step toward a slot's floor, which mostly the most frugal devices make up."""
        frugal = physics.fit_energy(self.data, np.arange(self.data.devices), self.data.batch_step)
        return min(float(frugal.min()), self.slot_fine / self.floor) if self.floor else 0.0

    def bound_without_sharing(self, budget: Budget) -> float:
        """Every task has its cell to itself, and the slots' floors are priced."""
        price = self.likely_price()
        totals = self.cheapest(self.tables.alone[0] - price * self.sizes, budget)[1]
        return float(totals.sum() + price * self.floor * self.data.slots) * (1 - 1e-9)

    def path_costs(self, costs: Floats, devices: Ints, paths: Ints) -> Floats:
        paths, first = np.ascontiguousarray(paths), self.windows.first[devices]
        total = costs[np.arange(len(paths))[:, None], devices, paths].sum(axis=0)
        return total + window_fines(paths, self.windows.following, self.fines, first)

    def replanned(
        self, paths: Ints, costs: Floats, softness: float, order: Ints, budget: Budget
    ) -> Ints:
        paths, graph = paths.copy(), (self.windows.following, self.fines, self.windows.first)
        for turns in np.array_split(
            order, 1 + len(order) * len(paths) * self.fines.size // STEPS_AT_ONCE
        ):
            if budget.exhausted():
                break
            replan(paths, costs, *graph, self.sizes, self.floor, self.slot_fine, softness, turns)
        return paths

    def cost(self, schedule: Schedule) -> float:
        outcome = simulate(self.data, schedule.place, schedule.batch)
        hard = outcome.overrun.sum() if self.data.penalty_j is None else 0
        return float(outcome.cost(self.penalty).sum() + self.penalty * hard)
