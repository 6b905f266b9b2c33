"""A variant of `joint` near one schedule: as prices on the quantities of each task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from ...formulations.joint import physics
from ...formulations.joint.evaluator import Outcome
from ...formulations.joint.instance import JointInstance
from ...formulations.joint.variant_quantities import quantities_of
from ...formulations.quantities import Bools, Floats, Ints
from ...formulations.variants.slopes import Slopes


def task_quantities(data: JointInstance, place: Ints, batch: Ints, outcome: Outcome) -> Any:
    """The quantities in `q`, but with each task's own part of `cost`, so that all are ...×T×N."""
    own_cost = outcome.energy + (data.penalty_j or 0.0) * outcome.late
    return quantities_of(data, place, batch, outcome) | {"cost": own_cost}


def option_quantities(
    data: JointInstance, task: dict[str, Any], training: dict[str, Any]
) -> dict[str, Any]:
    """The same for options, from arrays that broadcast together.

    `task` has `place`, `energy`, `delay` and `late`, and `training` has `batch` and `energy`.
    """
    energy, batch, place = task["energy"] + training["energy"], training["batch"], task["place"]
    return {
        "cost": energy + (data.penalty_j or 0.0) * task["late"],
        "energy": energy,
        "task_energy": task["energy"],
        "training_energy": training["energy"],
        "delay": task["delay"],
        "late": task["late"],
        "offloaded": np.greater(place, 0),
        "trains": training.get("trains", np.greater(batch, 0)),
        "batch": batch,
        "counted": batch,
        "place": np.expand_dims(place, -1) == np.arange(data.cells + 1),
    }


def task_options(data: JointInstance, t: Any, i: Any) -> dict[str, Any]:
    """For `option_quantities`, with a last axis for the places, each cell with no other task.

    A cell out of range gets the figures of the device itself.
    """
    cells = np.arange(-1, data.cells).clip(0)
    place = np.arange(data.cells + 1) * (data.cell_gain[t, i, cells] > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        sending = physics.send_time(data, t, i, cells, 1)
    remote = sending + physics.server_time(data, t, i, cells, 1)
    delay = np.where(place > 0, remote, physics.local_time(data, t, i))
    energy = np.where(place > 0, data.power_w[i] * sending, physics.local_energy(data, t, i))
    late = ~physics.within(delay, data.deadline_s[t, i])
    return {"place": place, "energy": energy, "delay": delay, "late": late}


def training_options(data: JointInstance, t: Any, i: Any, trainers: Any) -> dict[str, Any]:
    """For `option_quantities`, with a last axis for the batch sizes. Also each `upload` time."""
    batch, upload = data.batch_sizes, physics.upload_time(data, t, i, trainers)
    energy = physics.fit_energy(data, i, batch) + (batch > 0) * data.power_w[i] * upload
    return {"batch": batch, "energy": energy, "upload": upload}


@dataclass(frozen=True)
class Prices:
    """`weights` are T×N, or T×N×(M+1) for `place`. `breach` is what one more penalty costs."""

    weights: dict[str, Floats]
    breach: float

    def of(self, values: dict[str, Any], index: Any = ...) -> Any:
        """The price of these quantities. `index` picks the tasks' weights, in a shape to fit."""
        total: Any = 0.0
        for name, weights in self.weights.items():
            priced = weights[index] * values[name]
            total = total + (priced.sum(axis=-1) if name == "place" else priced)
        return total


@dataclass(frozen=True)
class TaskSlopes:
    """Slopes for T×N tasks, with that of the base's cost spread over them."""

    data: JointInstance
    cost: dict[str, Floats]
    excess: dict[str, Any]

    @classmethod
    def of(cls, data: JointInstance, slopes: Slopes) -> Self:
        cost, excess, tasks = dict(slopes.cost), dict(slopes.excess), data.slots * data.devices
        if "cost" in cost:
            cost["cost"] = cost["cost"].repeat(tasks)
            excess["cost"] = sparse.csc_array(
                excess["cost"] @ sparse.csc_array(np.ones((1, tasks)))
            )
        return cls(data, cost, excess)

    def mixed(self, other: Self, share: float) -> Self:
        """With this share of the other's slopes. A maximum needs that, as its slopes jump about."""

        def mix(mine: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
            return {k: (1 - share) * v + share * theirs.get(k, v) for k, v in mine.items()}

        return type(self)(self.data, mix(self.cost, other.cost), mix(self.excess, other.excess))

    def prices(self, multipliers: Floats | None = None) -> Prices:
        """With a multiplier on the excess of each entry of the limits."""
        weights = {}
        for name, slopes in self.cost.items():
            if multipliers is not None:
                slopes = slopes + self.excess[name].T @ multipliers
            weights[name] = slopes.reshape(self._shape(name))
        on_cost = float(weights["cost"].mean()) if "cost" in weights else 0.0
        return Prices(weights, on_cost * (self.data.penalty_j or 0.0))

    def devices_touched(self, entries: int) -> Bools:
        """Entries of the limits × devices: which device's tasks count in which entry."""
        touched = np.zeros((entries, self.data.devices), bool)
        for name, excess in self.excess.items():
            rows, columns = excess.nonzero()
            touched[rows, np.unravel_index(columns, self._shape(name))[1]] = True
        return touched

    def usage(self, device: int) -> tuple[Ints, Callable[[dict[str, Any]], Floats]]:
        """The entries of the limits that a device affects, and a function for what it adds to each.

        That takes the quantities of T×places×batches options, and puts an axis before those.
        """
        blocks = {}
        for name, excess in self.excess.items():
            own = np.arange(excess.shape[1]).reshape(self._shape(name))[:, device]
            if (block := excess[:, own.ravel()]).nnz:
                blocks[name] = block
        rows = np.unique(np.concatenate([np.zeros(0, int), *(b.indices for b in blocks.values())]))
        weights = {
            name: block[rows]
            .toarray()
            .reshape(len(rows), self.data.slots, 1, 1, *self._shape(name)[2:])
            for name, block in blocks.items()
        }
        return rows, Prices(weights, 0.0).of

    def _shape(self, name: str) -> tuple[int, ...]:
        places = (self.data.cells + 1,) if name == "place" else ()
        return self.data.slots, self.data.devices, *places
