"""A slot as two rounds of turns, played in many instances at once: places, then batches.

In each turn one device sees some numbers about each of its options, and a known cost of taking
it. The cost that it then causes is exact, including what it does to those who went before.
"""

from typing import Any

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.stepper import Observation
from ...formulations.quantities import Floats, Ints
from ...solvers.joint.cost_tables import CostTables
from ...solvers.joint.greedy import due_now, expected_trainers, lacking_samples
from .own_view import cost_unit, training_penalty
from .variant_tables import VariantTables

MOST_LOAD = 256
LARGEST = 4.0


class Slot:
    """What both rounds need to know of one instance's present."""

    def __init__(self, now: Observation, sees_others: bool) -> None:
        self.data = data = now.present
        self.needs = lacking_samples(now, staggered=False)
        self.first_need = self.needs[max(data.first_checked_slot - now.slot, 0)]
        self.due = data.batch_for(due_now(data, self.needs))
        trainers = expected_trainers(data, self.due * sees_others)
        self.tables: CostTables
        if now.progress:
            self.tables = tables = VariantTables(now.progress, trainers)
            self.penalty, self.unit = tables.penalty, tables.unit
        else:
            self.penalty, self.unit = training_penalty(data), cost_unit(data)
            self.tables = CostTables.with_fastest_uploads(data, self.penalty).with_trainers(
                trainers
            )

    def cost_of_samples(self, samples: Any) -> Floats:
        """N×...: what each device pays to train on so many, apart from the upload."""
        if isinstance(self.tables, VariantTables):
            return self.tables.sample_costs * samples
        return physics.fit_energy(self.data, np.arange(self.data.devices)[:, None], samples)

    def training_costs(self, place: Ints, sees_others: bool) -> Floats:
        """N×batches, for tasks at these places. A batch that would overrun costs infinity."""
        caps = self.tables.cost_and_caps(0, place, alone=not sees_others)[1]
        if isinstance(self.tables, VariantTables):
            return self.tables.training_at(place, caps)
        return self.tables.training(caps[None])[0]


class Round:
    """Arrays are instances × devices × ..., with devices in the order of their turns."""

    WIDTH: int
    OWN: int  # the first so many numbers need no sight of other devices

    def __init__(self, keys: Floats, ordered: bool) -> None:
        self.order = np.lexsort(keys, axis=-1) if ordered else np.indices(keys.shape[1:])[1]
        self.rows = np.arange(len(self.order))
        self.chosen = np.zeros_like(self.order)

    def in_turn(self, values: Any) -> Any:
        return np.asarray(values)[self.rows[:, None], self.order]

    def by_device(self) -> Ints:
        return np.take_along_axis(self.chosen, self.order.argsort(axis=1), axis=1)

    def look(self, turn: int) -> tuple[Floats, Floats, Floats]:
        """Each option's numbers, its cost as a device alone sees it, and its true cost."""
        raise NotImplementedError

    def take(self, turn: int, choice: Ints) -> None:
        self.chosen[:, turn] = choice

    def last_cost(self) -> Floats:
        return np.zeros(len(self.rows))


class Places(Round):
    WIDTH, OWN = 16, 6

    def __init__(self, slots: list[Slot], ordered: bool) -> None:
        data = slots[0].data
        sharers = max(int((slot.data.cell_gain[0] > 0).sum(axis=0).max()) for slot in slots)
        self.top = min(max(sharers, 1), MOST_LOAD) if data.cells_are_shared else 1
        costs, limits = map(np.array, zip(*(self._tables(slot) for slot in slots), strict=True))
        super().__init__(-costs[None, :, :, 0, 1], ordered)
        self.costs, self.limits = self.in_turn(costs), self.in_turn(limits)
        self.alone = self.costs[..., 1] - self.costs[..., 1].min(axis=2, keepdims=True)
        self.usual = np.array([np.median(own[own > 0]) if own.any() else 1.0 for own in limits])[
            :, None
        ]
        # A device's claim on a cell is shared out over the cells that it could use.
        self.claims = (self.limits > 0) / (self.limits > 0).sum(axis=2, keepdims=True).clip(1)
        self.levels = np.arange(self.top + 2)
        self.demand = np.einsum("eip,eipl->epl", self.claims, self.limits[..., None] >= self.levels)
        self.worth = np.einsum("eip,ei->ep", self.claims, self.alone[..., 0])
        self.totals = np.zeros_like(self.costs[:, 0])  # of each cell's tasks, at each load
        self.load = np.zeros_like(self.limits[:, 0])
        self.limit = np.full_like(self.load, self.top)
        self.is_shared = data.cells_are_shared

    def _tables(self, slot: Slot) -> tuple[Floats, Ints]:
        """Devices × places × loads, and the largest load at which each place is worth taking."""
        data, tables = slot.data, slot.tables
        if_local = tables.local_cost[0] + slot.penalty * (tables.local_cap[0] < slot.due)
        costs = np.full((data.devices, data.cells + 1, self.top + 2), np.inf, np.float32)
        i, j = (index[:, None] for index in np.nonzero(data.cell_gain[0]))
        remote, busy = tables.remote(0, i, j, np.arange(1, self.top + 1))
        remote = remote + slot.penalty * (tables.remote_cap(0, i, busy) < slot.due[i].clip(0, 1))
        costs[i, j + 1, np.arange(1, self.top + 1)], costs[:, 0] = remote, if_local[:, None]
        costs[..., 0] = 0
        limits = np.zeros(costs.shape[:2], np.int64)
        limits[i, j + 1] = tables.load_limits(0, i, j, if_local[i]).clip(0, self.top)
        return costs / slot.unit, limits

    def look(self, turn: int) -> tuple[Floats, Floats, Floats]:
        own, alone, load = self.limits[:, turn], self.alone[:, turn], self.load
        self.demand -= self.claims[:, turn, :, None] * (own[..., None] >= self.levels)
        self.worth -= self.claims[:, turn] * alone[:, :1]
        after = _at(self.totals, load + 1) + _at(self.costs[:, turn], load + 1)
        true = after - _at(self.totals, load) - self.costs[:, turn, :, 1].min(axis=1, keepdims=True)
        is_cell = np.arange(own.shape[1]) > 0
        limit = np.minimum(self.limit, own)
        room = (np.minimum(self.limit, 1.2 * self.usual) - load).clip(0) * is_cell
        waiting = self.demand[..., 1]
        seats = [
            self.limit.clip(0, 2 * self.usual),
            limit,
            load,
            limit - load - 1,
            waiting - room,
            _at(self.demand, limit),
            _at(self.demand, self.limit.clip(0, self.usual.astype(int) + 1)),
        ]
        numbers = [
            is_cell,
            alone < np.inf,
            alone,
            alone[:, :1],
            own / 10,
            (own > 0).sum(axis=1, keepdims=True) / 3,
            true,
            self.worth / self.usual,
            (waiting.sum(axis=1, keepdims=True) - room.sum(axis=1, keepdims=True)) / self.usual / 2,
            *(2 * count * is_cell / self.usual for count in seats),
        ]
        return _stacked(numbers), alone, true

    def take(self, turn: int, choice: Ints) -> None:
        super().take(turn, choice)
        rows = self.rows[(choice > 0) & self.is_shared]
        at = rows, choice[rows]
        self.totals[at] += self.costs[rows, turn, choice[rows]]
        self.limit[at] = np.minimum(self.limit[at], self.limits[rows, turn, choice[rows]])
        self.load[at] += 1


class Batches(Round):
    """A sample toward the slot's floor earns a price, which the round's end takes back for any
    that are missing. That turns the cliff of (19d) into a slope."""

    WIDTH, OWN = 10, 5

    def __init__(self, slots: list[Slot], places: Ints, ordered: bool, sees_others: bool) -> None:
        data = slots[0].data
        self.sizes, self.largest = data.batch_sizes, max(int(data.batch_sizes[-1]), 1)
        rates = np.array([slot.cost_of_samples(1)[:, 0] / slot.unit for slot in slots])
        needs = np.array([slot.needs for slot in slots])
        super().__init__(np.array([rates, *-needs.swapaxes(0, 1)[::-1]]), ordered)
        own = [
            self._costs(slot, place, sees_others) for slot, place in zip(slots, places, strict=True)
        ]
        self.costs, self.rates = self.in_turn(own), self.in_turn(rates)
        self.due = self.in_turn([self.sizes[slot.due] for slot in slots])
        self.next_need = self.in_turn(needs[:, min(1, data.window - 1)])
        self.most = (np.isfinite(self.costs) * self.sizes).max(axis=2)
        self.lacking = np.array(
            [physics.required_samples(slot.data.slot_samples) for slot in slots]
        )
        self.fine = np.array([slot.penalty * data.devices / slot.unit for slot in slots])
        self.price = np.minimum(1.3 * self.rates.max(axis=1), self.fine / self.lacking.clip(1))
        self.due_after, self.most_after = (
            x[:, ::-1].cumsum(axis=1)[:, ::-1] - x for x in (self.due, self.most)
        )

    @staticmethod
    def _costs(slot: Slot, place: Ints, sees_others: bool) -> Floats:
        missed = np.arange(len(slot.data.batch_sizes)) < slot.due[:, None]
        # What the first checked window lacks must be trained anyway, now or soon.
        owed = np.minimum(slot.data.batch_sizes, slot.first_need[:, None])
        credit = 0.8 * slot.cost_of_samples(owed)
        return (
            slot.training_costs(place, sees_others) - credit + slot.penalty * missed
        ) / slot.unit

    def look(self, turn: int) -> tuple[Floats, Floats, Floats]:
        costs, lacking = self.costs[:, turn], self.lacking[:, None]
        alone = costs - costs.min(axis=1, keepdims=True)
        left = (lacking - self.sizes).clip(0)
        true = alone - self.price[:, None] * (lacking - left)
        rest = self.most_after[:, turn, None]
        lost = (left > rest) & (lacking <= rest + self.most[:, turn, None])  # by this very choice
        true += lost * self.fine[:, None].clip(None, 2 * LARGEST)
        samples = [self.sizes, self.due[:, turn, None], self.next_need[:, turn, None]]
        numbers = [
            alone,
            self.rates[:, turn, None] * self.largest,
            *(count / self.largest for count in samples),
            true,
            left / self.largest / 8,
            (left - self.due_after[:, turn, None]) / self.largest / 2,
            (rest - left) / self.largest / 2,
            1 - turn / self.costs.shape[1],
        ]
        return _stacked(numbers), alone, true

    def take(self, turn: int, choice: Ints) -> None:
        super().take(turn, choice)
        self.lacking = (self.lacking - self.sizes[choice]).clip(0)

    def last_cost(self) -> Floats:
        return self.price * self.lacking


def _at(table: Any, load: Ints) -> Any:
    return np.take_along_axis(table, load[..., None], axis=2)[..., 0]


def _stacked(numbers: list[Any]) -> Floats:
    stack = np.empty((*np.broadcast_shapes(*map(np.shape, numbers[:3])), len(numbers)), np.float32)
    for n, values in enumerate(numbers):
        stack[..., n] = values
    return stack.clip(-LARGEST, LARGEST)
