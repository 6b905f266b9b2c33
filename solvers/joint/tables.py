"""What each batch costs each device in each slot, worked out once from the physics."""

from typing import Any

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.instance import JointInstance
from ...formulations.quantities import Floats, Ints


class Tables:
    """Uploads are timed as if `trainers[t]` devices train, which is optimistic if more do.

    A cap is the index of the largest batch that still ends within the slot.
    """

    def __init__(self, data: JointInstance, penalty: float, trainers: Ints) -> None:
        self.data, self.penalty, self.trainers = data, penalty, trainers
        t, i = np.arange(data.slots)[:, None], np.arange(data.devices)
        self.upload = physics.upload_time(data, t, i, trainers[:, None])
        self._fit = physics.fit_time(data, i[:, None], data.batch_sizes[1:])
        busy = physics.local_time(data, t, i)
        self.local_cost = physics.local_energy(data, t, i) + self.fine(t, i, busy)
        self.local_cap = self._largest_batch(True, busy)
        self._remote_cap = self._largest_batch(False, np.zeros_like(busy))
        self._fit_energy = physics.fit_energy(data, i[:, None], data.batch_sizes)

    def fine(self, t: Any, i: Any, finish: Floats) -> Floats:
        return self.penalty * ~physics.within(finish, self.data.deadline_s[t, i])

    def remote(self, t: Any, i: Any, j: Any, load: Any) -> tuple[Floats, Floats]:
        """A task's cost in a cell, and its time to send."""
        busy = physics.send_time(self.data, t, i, j, load)
        finish = busy + physics.server_time(self.data, t, i, j, load)
        return self.data.power_w[i] * busy + self.fine(t, i, finish), busy

    def remote_cap(self, t: Any, i: Any, busy: Floats) -> Ints:
        sent = physics.total_time(False, busy, 0.0, self.upload[t, i])
        return self._remote_cap[t, i] * physics.within(sent, self.data.slot_s)

    def training(self, caps: Ints | None = None) -> Floats:
        """Slots × devices × batches, infinite above the caps: by default, those of any place."""
        batches = np.arange(len(self.data.batch_sizes))
        costs = self._fit_energy + (self.data.power_w * self.upload)[..., None] * (batches > 0)
        return np.where(batches <= (self._remote_cap if caps is None else caps)[..., None], costs, np.inf)

    def alone(self) -> tuple[Floats, Ints]:
        """The whole cost of each batch at its best place, and that place, with every cell empty."""
        t, i, j = np.nonzero(self.data.cell_gain)
        cost, busy = self.remote(t, i, j, 1)
        batches = np.arange(len(self.data.batch_sizes))
        costs = np.where(batches <= self.local_cap[..., None], self.local_cost[..., None], np.inf)
        places = np.zeros(costs.shape, np.int32)
        for columns, usable in (slice(0, 1), cost), (slice(1, None), np.where(self.remote_cap(t, i, busy), cost, np.inf)):
            best = np.full(self.data.macro_gain.shape, np.inf)
            np.minimum.at(best, (t, i), usable)
            cell, chosen = np.zeros(best.shape, np.int32), usable == best[t, i]
            cell[t[chosen], i[chosen]] = j[chosen] + 1
            better = best[..., None] < costs[..., columns]
            places[..., columns] = better * cell[..., None]
            costs[..., columns] = np.where(better, best[..., None], costs[..., columns])
        return costs + self.training(), places

    def surcharges(self, t: int) -> tuple[Ints, Floats]:
        """Numbers of trainers, and for each the least extra upload energy that so many pay."""
        data, i = self.data, np.arange(self.data.devices)
        fewest = max(int(self.trainers[t]), 1)
        counts = np.unique(np.r_[fewest : fewest + 24, np.geomspace(fewest, data.devices, 16).round()].clip(None, data.devices)).astype(int)
        extra = data.power_w * (physics.upload_time(data, t, i, counts[:, None]) - self.upload[t])
        least = np.sort(extra, axis=1).cumsum(axis=1)[np.arange(len(counts)), counts - 1]
        # An entry stands for every number up to the next one, so it gets the room of the largest.
        return np.r_[counts[1:] - 1, data.devices], least

    def _largest_batch(self, is_local: bool, busy: Floats) -> Ints:
        total = physics.total_time(is_local, busy[..., None], self._fit, self.upload[..., None])
        return physics.within(total, self.data.slot_s).sum(axis=2)
