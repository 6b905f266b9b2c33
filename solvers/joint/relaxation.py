"""The bound of one node, by column generation. docs/exact-joint.md gives the argument."""

from contextlib import suppress
from dataclasses import dataclass
from math import inf

import numpy as np

from ...formulations.quantities import Floats, Ints
from ..budget import Budget
from .assignment import Assignment
from .branches import Mixture, Node
from .clock import OutOfTimeError, require_time
from .cost_tables import CostTables, TrainerCounts
from .master import ASSIGNMENT, EVERYONE, PATH, SHORT, Master
from .problem import Problem

SMOOTHING = 0.5
LOOKS_A_SECOND = 5e7  # a low estimate, so that a proof ends before the time limit
ROUNDING = 1e-12  # of the sum of all terms' sizes, taken off every bound


@dataclass(frozen=True)
class PricingResult:
    """The cheapest paths and some good assignments, at one set of duals."""

    duals: Floats
    paths: Ints
    assignments: list[Assignment]
    surcharges: Floats  # slots × devices × caps
    without_assignments: float  # a bound on all but the assignments
    estimate: float  # with the assignments found; a bound too if cells are not shared
    for_a_short_slot: float  # what a bound gains if some slot, free so far, must be short


class Relaxation:
    """Lets each device mix its paths and each slot its assignments, for one set of tables."""

    def __init__(
        self,
        problem: Problem,
        trainer_counts: TrainerCounts,
        earlier: "Relaxation | None",
        budget: Budget,
    ) -> None:
        self.problem, self.tables, self.budget = problem, problem.tables, budget
        if trainer_counts is not problem.tables.trainer_counts:
            self.tables = CostTables(problem.data, problem.penalty, trainer_counts)
        self.costs = self.tables.training() if problem.assigners else self.tables.alone[0]
        self.master = Master(problem, self.tables, self.costs)
        self._token = object()  # marks snapshots, since other relaxations have other rows
        for assigner in problem.assigners:
            if assigner.tables is not self.tables:
                require_time(budget)
                assigner.use(self.tables)
        if earlier is None:
            self._guess_duals()
        else:
            self._take_over(earlier.master)

    def enter(self, node: Node) -> None:
        data, batches = self.problem.data, np.arange(len(self.problem.sizes))
        low, high = node.batch_ranges(*self.costs.shape)
        allowed = (low[..., None] <= batches) & (batches <= high[..., None])
        self._allowed_costs = np.where(allowed, self.costs, inf)
        self._short = np.array(
            [node.short.get(t, (0, 1)) for t in range(data.slots)], float
        ).T.clip(0, 1)
        if node.start is not None and node.start[0] is self._token and not node.paths:
            self.master.restart_from(node.start[1])
        self.master.limit(low, high, node.counts, self._short)
        self.best = self._solve_pricing(self.master.rows["centre"].copy())
        self.settled = False
        if self.best.estimate < inf:
            self.master.add_unknown(self.best.paths, self.best.assignments)

    def snapshot(self) -> tuple[object, Floats]:
        return self._token, self.master.rows["centre"].copy()

    def improve(self, tolerance: float) -> bool:
        """One round of column generation. False if the LP could not be solved."""
        master = self.master
        if not master.solve(self.budget):
            return False
        self.settled = not master.strained.any() and master.value - self.best.estimate <= tolerance
        if self.settled:
            return True
        if (master.kinds >= PATH).sum() > 4 * (
            keep := len(master.convexity_duals) + len(master.rows)
        ) + 200:
            master.forget(2 * keep)
        strained, centre, before = master.strained, master.rows["centre"].copy(), self.best.estimate
        for weight in (SMOOTHING, 0.0):
            pricing = self._solve_pricing(weight * centre + (1 - weight) * master.duals)
            if pricing.estimate > self.best.estimate:
                self.best, master.rows["centre"] = pricing, pricing.duals
            if added := self._add_columns(pricing, tolerance):
                break
        width = master.rows["width"][: len(strained)]
        if not added or master.value - self.best.estimate <= 0.5 * (master.value - before):
            width[strained] *= 3
        elif self.best.estimate > before:
            width[strained] *= 1.3
        self.settled = not added and not strained.any()
        return True

    def proven_bound(self, tolerance: float, effort: float) -> float:
        """The bound at the best duals. Better assignments that turn up go into the LP."""
        best, assigners = self.best, self.problem.assigners
        if not assigners or best.estimate == inf:
            return best.estimate
        total = best.without_assignments
        for assigner in assigners:
            require_time(self.budget)
            affordable = self.budget.remaining * LOOKS_A_SECOND / (len(assigners) - assigner.slot)
            total += assigner.bound(
                best.surcharges[assigner.slot], tolerance / len(assigners), effort, affordable
            )
        with suppress(OutOfTimeError):  # the proof is complete, and must not be lost
            self.best = self._solve_pricing(self.master.rows["centre"].copy())
        if self.best.estimate < best.estimate - 0.1 * tolerance:
            self.master.add_assignments(self.best.assignments)
            self.settled = False
        return total - ROUNDING * abs(total - best.without_assignments)

    def mixture(self) -> Mixture:
        master = self.master
        point = np.r_[master.point, np.zeros(len(master.kinds) - len(master.point))]
        weights = point[master.columns(PATH)]
        used = np.flatnonzero(weights > 0)
        used = used[np.argsort(weights[used])]
        heaviest = np.zeros(self.problem.data.devices, np.int64)
        heaviest[master.owners[used]] = used  # the last one written stays
        shares, t = np.zeros(self.costs.shape), np.arange(len(self.costs))[:, None]
        np.add.at(shares, (t, master.owners[used], master.paths[:, used]), weights[used])
        lightest_first = (
            master.assignments[n] for n in np.argsort(point[master.columns(ASSIGNMENT)])
        )
        places = {assignment.slot: assignment.place for assignment in lightest_first}
        return Mixture(
            master.paths[:, heaviest],
            weights[heaviest],
            shares[..., ::-1].cumsum(axis=2)[..., ::-1],
            point[master.columns(SHORT)],
            np.array([places[slot] for slot in sorted(places)]),
        )

    def _solve_pricing(self, duals: Floats) -> PricingResult:
        problem, master = self.problem, self.master
        rows = master.rows
        shared, own = self._rewards(duals)
        paths, totals = problem.cheapest(self._allowed_costs - shared[:, None] - own, self.budget)
        limits = np.where(duals > 0, rows["lower"], np.where(duals < 0, rows["upper"], 0))
        short = problem.slot_penalty - np.bincount(
            rows["slot"], duals * rows["if_short"], len(paths)
        )
        terms = [totals, duals * limits, np.minimum(*(short * self._short))]
        for (trainers, surcharge), dual in zip(
            master.surcharges, duals[master.trainer_rows], strict=True
        ):
            terms.append(np.array([(surcharge + dual * trainers).min()]))
        every = np.concatenate(terms)
        bound = float(every.sum() - ROUNDING * np.abs(every).sum()) if totals.max() < inf else inf
        surcharges = own - own[..., -1:] if problem.assigners else own
        assignments = []
        for assigner in problem.assigners:
            require_time(self.budget)
            assignments.append(assigner.assign(surcharges[assigner.slot]))
        assignment_cost = sum(
            assignment.cost_with(surcharges[assignment.slot]) for assignment in assignments
        )
        return PricingResult(
            duals,
            paths,
            assignments,
            surcharges,
            bound,
            bound + assignment_cost,
            float(short.clip(0).min()),
        )

    def _rewards(self, duals: Floats) -> tuple[Floats, Floats]:
        """The duals' reward for each batch: for any device of a slot, and for single devices."""
        rows, (slots, devices, batches) = self.master.rows[: len(duals)], self.costs.shape
        to_all = np.flatnonzero(rows["device"] == EVERYONE)
        shared = np.zeros((slots, batches))
        np.add.at(shared, rows["slot"][to_all], duals[to_all, None] * self.master.weights[to_all])
        if not self.problem.assigners:
            return shared, np.zeros((slots, 1, 1))
        own, links = np.zeros((slots, devices, batches)), rows["device"] != EVERYONE
        own[rows["slot"][links], rows["device"][links], rows["step"][links]] = duals[links]
        return shared, own.cumsum(axis=2)

    def _add_columns(self, pricing: PricingResult, tolerance: float) -> bool:
        """Add what would lower the LP, judged at the LP's own duals."""
        master, data = self.master, self.problem.data
        everyone, least = np.arange(data.devices), 0.1 * tolerance / (data.devices + data.slots)
        least = max(least, 1e-6 * master.unit)
        shared, own = self._rewards(master.duals)
        t = np.arange(data.slots)[:, None]
        reduced = self.problem.path_costs(self.costs, everyone, pricing.paths)
        reduced -= shared[t, pricing.paths].sum(axis=0) + master.convexity_duals[: data.devices]
        if pricing.assignments:
            reduced -= own[t, everyone, pricing.paths].sum(axis=0)
        owners = np.flatnonzero(reduced < -least)
        assignments = [
            s
            for s in pricing.assignments
            if s.cost_with(own[s.slot] - own[s.slot, :, -1:])
            < master.convexity_duals[data.devices + s.slot] - least
        ]
        if owners.size:
            master.add_paths(owners, pricing.paths[:, owners])
        if assignments:
            master.add_assignments(assignments)
        return bool(owners.size or assignments)

    def _guess_duals(self) -> None:
        rows = self.master.rows
        minimums = np.flatnonzero(rows["if_short"] > 0)
        first_of_slot = minimums[:: max(len(minimums) // self.problem.data.slots, 1)]
        rows["centre"][first_of_slot] = self.problem.likely_dual()

    def _take_over(self, old: Master) -> None:
        usable = self.problem.path_costs(self.costs, old.owners, old.paths) < inf
        self.master.add_paths(old.owners[usable], old.paths[:, usable])
        if old.assignments:
            self.master.add_assignments(
                [
                    Assignment(s.slot, s.place, *self.tables.cost_and_caps(s.slot, s.place))
                    for s in old.assignments
                ]
            )
        keys = ["slot", "device", "step", "if_short"]
        known = {
            (*key, *weights): n
            for n, (key, weights) in enumerate(
                zip(old.rows[keys].tolist(), old.weights.tolist(), strict=True)
            )
        }
        for n, (key, weights) in enumerate(
            zip(self.master.rows[keys].tolist(), self.master.weights.tolist(), strict=True)
        ):
            if (match := known.get((*key, *weights))) is not None:
                self.master.rows["centre"][n] = old.rows["centre"][match]
