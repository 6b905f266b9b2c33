"""The known cost of each option in one slot of a variant, for `dqn-plus`.

An option costs what it adds to the variant's objective. It costs far more if it would leave too
little of a limit for the cheapest tasks of the later slots, and somewhat more if it would leave
too little for their training too.
"""

from typing import Any

import numpy as np

from ...formulations.joint import physics
from ...formulations.joint.variant_progress import Progress
from ...formulations.quantities import Floats, Ints
from ...solvers.joint.cost_tables import CostTables, TrainerCounts
from ...solvers.joint.variant_prices import (
    Prices,
    TaskSlopes,
    option_quantities,
    task_options,
    training_options,
)
from ..variant_inputs import limit_axes
from .variant_costs import FAULT, slot_slopes, task_unit

NO_TRAINING = {"batch": 0, "energy": 0.0}
MARGIN = 1.5  # on what later tasks will use
BREAKING, CROWDING = 20.0, 0.5  # in the usual cost of a task, for a usual use of a limit
MOST_ENTRIES = 32  # of the limits, for each device: the tightest ones


class VariantTables(CostTables):
    def __init__(self, progress: Progress, trainers: Ints) -> None:
        data, slopes = progress.history.seen[progress.slot], slot_slopes(progress, progress.slot)
        self.unit, self._prices = task_unit(progress), slopes.prices()
        self._fault = FAULT * self.unit if data.penalty_j is None else 0.0
        penalty = self._fault or max(self._prices.breach, 0.0)
        super().__init__(data, penalty, TrainerCounts(trainers, trainers))
        self._devices = i = np.arange(data.devices)[:, None]
        self._tasks = task_options(data, 0, i)
        self._training = training_options(data, 0, i, trainers)
        self._find_room(progress, slopes)
        self.local_cost: Any = self._costs(i, self._tasks, NO_TRAINING)[None, :, 0]
        local = self._task_at(np.zeros(data.devices, np.int64))
        rates = self._price(i, local, self._sample) - self._price(i, local, NO_TRAINING)
        # The reward for a sample toward the slot's minimum is based on these, so none is 0.
        self.sample_costs = rates.clip(1e-3 * self.unit / max(data.batch_sizes[-1], 1))

    def remote(self, t: Any, i: Any, j: Any, load: Any) -> tuple[Floats, Floats]:
        data = self.data
        busy = physics.send_time(data, t, i, j, load)
        delay = busy + physics.server_time(data, t, i, j, load)
        late = ~physics.within(delay, data.deadline_s[t, i])
        task = {"place": j + 1, "energy": data.power_w[i] * busy, "delay": delay, "late": late}
        return self._costs(i, task, NO_TRAINING), busy

    def training_at(self, place: Ints, caps: Ints) -> Floats:
        """Devices × batches: what each batch adds to the cost of the task at this place."""
        costs = self._costs(self._devices, self._task_at(place), self._training)
        costs = np.broadcast_to(costs, self._training["energy"].shape)
        return np.where(np.arange(costs.shape[1]) <= caps[:, None], costs - costs[:, :1], np.inf)

    @property
    def _sample(self) -> dict[str, Any]:
        """One more sample, for a device that trains anyway."""
        return {"batch": 1, "energy": physics.fit_energy(self.data, self._devices, 1), "trains": 0}

    def _task_at(self, place: Ints) -> dict[str, Any]:
        return {k: np.take_along_axis(v, place[:, None], 1) for k, v in self._tasks.items()}

    def _price(self, i: Any, task: dict[str, Any], training: dict[str, Any]) -> Floats:
        values = option_quantities(self.data, task, training)
        return self._prices.of(values, (0, i)) + self._fault * task["late"] + 0 * values["energy"]

    def _use(self, i: Any, task: dict[str, Any], training: dict[str, Any]) -> Floats:
        """entries×...: what the options add to the excess of their device's entries."""
        values = option_quantities(self.data, task, training)
        used = self._usage.of(values, (slice(None), i))
        return used + np.zeros((len(self._room), *np.shape(values["energy"])))

    def _costs(self, i: Any, task: dict[str, Any], training: dict[str, Any]) -> Floats:
        used, step = self._use(i, task, training), self._step[:, i]
        breaking = (used - self._room[:, i]).clip(0) / step
        crowding = (used - self._ample_room[:, i]).clip(0) / step
        charges = BREAKING * ((breaking > 0) + breaking) + CROWDING * crowding
        return self._price(i, task, training) + self.unit * charges.sum(axis=0)

    def _find_room(self, progress: Progress, slopes: TaskSlopes) -> None:
        """Each device's entries of the limits, and its share of what is left of each."""
        data, i, excess = self.data, self._devices, progress.verdict.excess
        touches = slopes.devices_touched(len(excess))
        count = min(int(touches.sum(axis=0).max()), MOST_ENTRIES)
        entries = np.argsort(np.where(touches, -excess[:, None], np.inf), axis=0)[:count]
        is_own = np.take_along_axis(touches, entries, 0)
        weights = {}
        for name, each in slopes.excess.items():
            places = (data.cells + 1,) if name == "place" else ()
            weights[name] = each.toarray().reshape(-1, data.devices, *places)[entries, i.T]
        self._usage = Prices(weights, 0.0)
        self._room = np.where(
            is_own, -excess[entries] / touches.sum(axis=1)[entries].clip(1), np.inf
        )

        later = (progress.history.slots - progress.slot - 1) * _spans_slots(progress)[entries]
        by_place = self._use(i, self._tasks, NO_TRAINING)
        local = self._task_at(np.zeros(data.devices, np.int64))
        by_batch = self._use(i, local, self._training) - by_place[..., :1]
        self._step = np.maximum(np.ptp(by_place, axis=2), np.ptp(by_batch, axis=2)).clip(1e-12)
        training = (
            by_batch[..., -1] * data.window_samples / data.window / max(data.batch_sizes[-1], 1)
        )
        usual = self._use(i, task_options(progress.data, -1, i), NO_TRAINING)  # of the mean slot
        cheapest = np.maximum(by_place.min(axis=2), usual.min(axis=2)).clip(0)
        self._room = self._room - MARGIN * later * cheapest
        self._ample_room = self._room - later * training.clip(0)


def _spans_slots(progress: Progress) -> Any:
    """For each entry of the limits, whether it is about the whole horizon and not one slot."""
    flags = [np.zeros(0, bool)]
    for name, limit in progress.verdict.limits.items():
        flags.append(np.full(limit.amount.size, "T" not in limit_axes(progress.data, name, limit)))
    return np.concatenate(flags)
