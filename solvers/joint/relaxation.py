"""The bound of one node, by column generation. docs/exact-joint.md gives the argument."""

from contextlib import suppress
from dataclasses import dataclass
from math import inf

import numpy as np

from ...formulations.quantities import Floats, Ints
from ..budget import Budget
from .branches import Mixture, Node
from .clock import OutOfTimeError, require_time
from .master import EVERYONE, PATH, SEATING, SHORT, Master
from .problem import Problem
from .seating import Seating
from .tables import Crowd, Tables

SMOOTHING = 0.5
LOOKS_A_SECOND = 5e7  # a low estimate, so that a proof ends before the time limit
ROUNDING = 1e-12  # of the sum of all terms' sizes, taken off every bound


@dataclass(frozen=True)
class Priced:
    """The cheapest paths and some good seatings, at one set of prices."""

    prices: Floats
    paths: Ints
    seatings: list[Seating]
    surcharges: Floats  # slots × devices × caps
    without_seats: float  # a bound on all but the seatings
    estimate: float  # with the seatings found; a bound too if cells are not shared
    for_a_short_slot: float  # what a bound gains if some slot, free so far, must be short


class Relaxation:
    """Lets each device mix its paths and each slot its seatings, for one set of tables."""

    def __init__(
        self, problem: Problem, crowd: Crowd, earlier: "Relaxation | None", budget: Budget
    ) -> None:
        self.problem, self.tables, self.budget = problem, problem.tables, budget
        if crowd is not problem.tables.crowd:
            self.tables = Tables(problem.data, problem.penalty, crowd)
        self.costs = self.tables.training() if problem.rooms else self.tables.alone[0]
        self.master = Master(problem, self.tables, self.costs)
        self._token = object()  # marks snapshots, since other relaxations have other rows
        for room in problem.rooms:
            if room.tables is not self.tables:
                require_time(budget)
                room.use(self.tables)
        if earlier is None:
            self._guess_prices()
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
        self.best = self._price(self.master.rows["centre"].copy())
        self.settled = False
        if self.best.estimate < inf:
            self.master.add_unknown(self.best.paths, self.best.seatings)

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
            keep := len(master.mix_prices) + len(master.rows)
        ) + 200:
            master.forget(2 * keep)
        strained, centre, before = master.strained, master.rows["centre"].copy(), self.best.estimate
        for weight in (SMOOTHING, 0.0):
            priced = self._price(weight * centre + (1 - weight) * master.prices)
            if priced.estimate > self.best.estimate:
                self.best, master.rows["centre"] = priced, priced.prices
            if added := self._add_columns(priced, tolerance):
                break
        width = master.rows["width"][: len(strained)]
        if not added or master.value - self.best.estimate <= 0.5 * (master.value - before):
            width[strained] *= 3
        elif self.best.estimate > before:
            width[strained] *= 1.3
        self.settled = not added and not strained.any()
        return True

    def proven_bound(self, tolerance: float, effort: float) -> float:
        """The bound at the best prices. Better seatings that turn up go into the LP."""
        best, rooms = self.best, self.problem.rooms
        if not rooms or best.estimate == inf:
            return best.estimate
        total = best.without_seats
        for room in rooms:
            require_time(self.budget)
            affordable = self.budget.remaining * LOOKS_A_SECOND / (len(rooms) - room.slot)
            total += room.bound(
                best.surcharges[room.slot], tolerance / len(rooms), effort, affordable
            )
        with suppress(OutOfTimeError):  # the proof is complete, and must not be lost
            self.best = self._price(self.master.rows["centre"].copy())
        if self.best.estimate < best.estimate - 0.1 * tolerance:
            self.master.add_seatings(self.best.seatings)
            self.settled = False
        return total - ROUNDING * abs(total - best.without_seats)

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
        lightest_first = (master.seatings[n] for n in np.argsort(point[master.columns(SEATING)]))
        places = {seating.slot: seating.place for seating in lightest_first}
        return Mixture(
            master.paths[:, heaviest],
            weights[heaviest],
            shares[..., ::-1].cumsum(axis=2)[..., ::-1],
            point[master.columns(SHORT)],
            np.array([places[slot] for slot in sorted(places)]),
        )

    def _price(self, prices: Floats) -> Priced:
        problem, master = self.problem, self.master
        rows = master.rows
        shared, own = self._rewards(prices)
        paths, totals = problem.cheapest(self._allowed_costs - shared[:, None] - own, self.budget)
        limits = np.where(prices > 0, rows["lower"], np.where(prices < 0, rows["upper"], 0))
        short = problem.slot_fine - np.bincount(rows["slot"], prices * rows["if_short"], len(paths))
        terms = [totals, prices * limits, np.minimum(*(short * self._short))]
        for (trainers, surcharge), price in zip(
            master.surcharges, prices[master.trainer_rows], strict=True
        ):
            terms.append(np.array([(surcharge + price * trainers).min()]))
        every = np.concatenate(terms)
        bound = float(every.sum() - ROUNDING * np.abs(every).sum()) if totals.max() < inf else inf
        surcharges = own - own[..., -1:] if problem.rooms else own
        seatings = []
        for room in problem.rooms:
            require_time(self.budget)
            seatings.append(room.seat(surcharges[room.slot]))
        seats = sum(seating.priced(surcharges[seating.slot]) for seating in seatings)
        return Priced(
            prices, paths, seatings, surcharges, bound, bound + seats, float(short.clip(0).min())
        )

    def _rewards(self, prices: Floats) -> tuple[Floats, Floats]:
        """What the rows pay for each batch: to any device of a slot, and to single devices."""
        rows, (slots, devices, batches) = self.master.rows[: len(prices)], self.costs.shape
        to_all = np.flatnonzero(rows["device"] == EVERYONE)
        shared = np.zeros((slots, batches))
        np.add.at(shared, rows["slot"][to_all], prices[to_all, None] * self.master.weights[to_all])
        if not self.problem.rooms:
            return shared, np.zeros((slots, 1, 1))
        own, links = np.zeros((slots, devices, batches)), rows["device"] != EVERYONE
        own[rows["slot"][links], rows["device"][links], rows["step"][links]] = prices[links]
        return shared, own.cumsum(axis=2)

    def _add_columns(self, priced: Priced, tolerance: float) -> bool:
        """Add what would lower the LP, judged at the LP's own prices."""
        master, data = self.master, self.problem.data
        everyone, least = np.arange(data.devices), 0.1 * tolerance / (data.devices + data.slots)
        least = max(least, 1e-6 * master.unit)
        shared, own = self._rewards(master.prices)
        t = np.arange(data.slots)[:, None]
        reduced = self.problem.path_costs(self.costs, everyone, priced.paths)
        reduced -= shared[t, priced.paths].sum(axis=0) + master.mix_prices[: data.devices]
        if priced.seatings:
            reduced -= own[t, everyone, priced.paths].sum(axis=0)
        owners = np.flatnonzero(reduced < -least)
        seatings = [
            s
            for s in priced.seatings
            if s.priced(own[s.slot] - own[s.slot, :, -1:])
            < master.mix_prices[data.devices + s.slot] - least
        ]
        if owners.size:
            master.add_paths(owners, priced.paths[:, owners])
        if seatings:
            master.add_seatings(seatings)
        return bool(owners.size or seatings)

    def _guess_prices(self) -> None:
        rows = self.master.rows
        floors = np.flatnonzero(rows["if_short"] > 0)
        first_of_slot = floors[:: max(len(floors) // self.problem.data.slots, 1)]
        rows["centre"][first_of_slot] = self.problem.likely_price()

    def _take_over(self, old: Master) -> None:
        usable = self.problem.path_costs(self.costs, old.owners, old.paths) < inf
        self.master.add_paths(old.owners[usable], old.paths[:, usable])
        if old.seatings:
            self.master.add_seatings(
                [
                    Seating(s.slot, s.place, *self.tables.seated(s.slot, s.place))
                    for s in old.seatings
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
