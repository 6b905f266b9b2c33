"""A joint instance as the exact solver sees it: paths of batches, and assignments of slots."""

from math import inf

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.evaluator import simulate
from ...formulations.joint.instance import JointInstance, Schedule
from ...formulations.joint.sample_cuts import in_steps
from ...formulations.quantities import Floats, Ints
from ..budget import Budget
from .assignment import SlotAssigner
from .clock import require_time
from .cost_tables import CostTables
from .paths import cheapest_paths, path_penalties, reoptimise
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
        most_energy = float((np.maximum(local, sending) + fit + sending).sum()) * 1.001
        self.penalty = 2 * most_energy if data.penalty_j is None else data.penalty_j
        self.infeasible_above = most_energy if data.penalty_j is None else inf
        self.slot_penalty = self.penalty * data.devices
        self.sizes, self.slot_minimum = in_steps(data)
        unslowed = physics.unslowed_users(data.macro_link_hz, data.macro_pool_hz, data.devices)
        self.pooled = unslowed < data.devices and len(self.sizes) > 1 and data.model_bits > 0
        self.window_penalties = self.penalty * self.windows.falls_short
        self.tables = CostTables.with_fastest_uploads(data, self.penalty)
        self.assigners: list[SlotAssigner] = []

    def build_assigners(self, budget: Budget) -> None:
        """Set up each slot's assignment problem, if cells are shared."""
        while self.data.cells_are_shared and len(self.assigners) < self.data.slots:
            require_time(budget)
            self.assigners.append(SlotAssigner(self.tables, len(self.assigners)))

    def cheapest(self, costs: Floats, budget: Budget) -> tuple[Ints, Floats]:
        """Each device's cheapest path (slots × devices) and its cost, by costs of each batch."""
        following, first = self.windows.following, self.windows.first
        at_once = max(STEPS_AT_ONCE // (len(costs) * self.window_penalties.size), 1)
        paths, totals = np.empty(costs.shape[:2], np.int64), np.empty(len(first))
        for start in range(0, len(first), at_once):
            require_time(budget)
            some = slice(start, start + at_once)
            own = np.ascontiguousarray(costs[:, some])
            paths[:, some], totals[some] = cheapest_paths(
                own, following, self.window_penalties, first[some]
            )
        return paths, totals

    def likely_dual(self) -> float:
        """A guess at the dual of (19d): the energy of a step on the most efficient device."""
        step_energy = physics.fit_energy(
            self.data, np.arange(self.data.devices), self.data.batch_step
        )
        return (
            min(float(step_energy.min()), self.slot_penalty / self.slot_minimum)
            if self.slot_minimum
            else 0.0
        )

    def bound_without_sharing(self, budget: Budget) -> float:
        """A lower bound: every task has its cell to itself, and (19d) is relaxed with a dual."""
        dual = self.likely_dual()
        totals = self.cheapest(self.tables.alone[0] - dual * self.sizes, budget)[1]
        return float(totals.sum() + dual * self.slot_minimum * self.data.slots) * (1 - 1e-9)

    def path_costs(self, costs: Floats, devices: Ints, paths: Ints) -> Floats:
        paths, first = np.ascontiguousarray(paths), self.windows.first[devices]
        total = costs[np.arange(len(paths))[:, None], devices, paths].sum(axis=0)
        return total + path_penalties(paths, self.windows.following, self.window_penalties, first)

    def reoptimised(
        self, paths: Ints, costs: Floats, softness: float, order: Ints, budget: Budget
    ) -> Ints:
        paths, graph = (
            paths.copy(),
            (self.windows.following, self.window_penalties, self.windows.first),
        )
        for turns in np.array_split(
            order, 1 + len(order) * len(paths) * self.window_penalties.size // STEPS_AT_ONCE
        ):
            if budget.exhausted():
                break
            reoptimise(
                paths,
                costs,
                *graph,
                self.sizes,
                self.slot_minimum,
                self.slot_penalty,
                softness,
                turns,
            )
        return paths

    def cost(self, schedule: Schedule) -> float:
        outcome = simulate(self.data, schedule.place, schedule.batch)
        hard = outcome.overrun.sum() if self.data.penalty_j is None else 0
        return float(outcome.cost(self.penalty).sum() + self.penalty * hard)
