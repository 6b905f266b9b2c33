"""What the three forms of (19) share: u, z and h, the sample minimums, and the objective.

Slots t, devices i and cells j count from 1, as in the paper. Place 0 is the device itself.
Every form forbids an overrun, which spends energy for nothing and so helps only in a variant.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..errors import InputError
from ..modelling import Origin
from . import physics
from .instance import JointInstance, Schedule
from .model_checks import CHECKS
from .model_ranges import require_moderate_numbers

MAX_TERMS = 5_000_000


def decisions(data: JointInstance, form: str) -> Any:
    """A model with the variables of (19), and the constraints that need no times."""
    sharers = (data.cell_gain > 0).sum(axis=1)
    terms = (sharers ** (2 if data.cells_are_shared else 1)).sum()
    terms += data.slots * data.devices * (data.devices if data.macro_pool_hz else data.window)
    if terms > MAX_TERMS:
        raise InputError(
            f"an explicit model would hold about {terms:,} terms, above the limit of "
            f"{MAX_TERMS:,}; use the method 'exact', or fewer devices or slots"
        )
    require_moderate_numbers(data, form)
    trains = len(data.batch_sizes) > 1 or data.window_samples > 0 or data.slot_samples > 0
    m = pyo.ConcreteModel(f"Xiao et al. ({19 if trains else 9}), {form}")
    m.origin = Origin(data, form, read_schedule, _cost_scale(data), CHECKS)
    m.slots = pyo.RangeSet(data.slots)
    m.devices = pyo.RangeSet(data.devices)
    m.cells = pyo.RangeSet(data.cells)
    m.tasks = m.slots * m.devices
    m.choices = pyo.Set(
        initialize=[(t + 1, i + 1, j) for t, i, j in np.argwhere(data.reachable).tolist()],
        doc="(9c) the places in range of each task",
    )
    m.trainings = pyo.Set(dimen=2, initialize=list(m.tasks) if trains else [])
    checked = [(t, i) for t, i in m.tasks if t > data.first_checked_slot and data.window_samples]
    m.windows = pyo.Set(dimen=2, initialize=checked)
    m.checked_slots = pyo.Set(dimen=1, initialize=list(m.slots) if data.slot_samples else [])

    m.u = pyo.Var(
        m.choices, domain=pyo.Binary, doc="(9) u: the task runs at place j, where 0 is the device"
    )
    m.z = pyo.Var(m.trainings, domain=pyo.Binary, doc="(19) z: the device trains")
    m.h = pyo.Var(
        m.trainings, bounds=(0, int(data.batch_sizes[-1])), doc="(19) h: its batch [samples]"
    )
    if data.penalty_j is not None:
        m.late = pyo.Var(m.tasks, domain=pyo.Binary, doc="(9b) v^late: the deadline is missed")
        m.window_short = pyo.Var(
            m.windows, domain=pyo.Binary, doc="(19c) v^window: the window is short"
        )
        m.slot_short = pyo.Var(
            m.checked_slots, domain=pyo.Binary, doc="(19d) v^slot: the slot is short"
        )

    @m.Constraint(m.tasks, doc="(9a) each task runs in one place")
    def one_place(m: Any, t: int, i: int) -> Any:
        return m.u[t, i, 0] + sum(m.u[t, i, j] for j in cells_of(data, t, i)) == 1

    return m


def _cost_scale(data: JointInstance) -> float:
    """The size of a small but typical term of the cost: a task at its cheapest place."""
    return float(physics.least_task_energy(data).mean()) or 1.0


def cells_of(data: JointInstance, t: int, i: int) -> list[int]:
    return (np.flatnonzero(data.cell_gain[t - 1, i - 1]) + 1).tolist()


def devices_of(data: JointInstance, t: int, j: int) -> list[int]:
    return (np.flatnonzero(data.cell_gain[t - 1, :, j - 1]) + 1).tolist()


def broken(m: Any, name: str, *index: int) -> Any:
    """The binary that pays a penalty, or 0 where the constraint is hard."""
    return m.component(name)[index] if m.component(name) is not None else 0


def add_batch_choice(m: Any, data: JointInstance) -> None:
    """One binary for each batch size above 0. Where the model has `overruns`, those are apart."""
    m.sizes = pyo.Set(dimen=1, initialize=data.batch_sizes[1:].tolist(), doc="ℋ without 0")
    m.picks = pyo.Var(
        m.trainings, m.sizes, domain=pyo.Binary, doc="(19) y: the batch has this size"
    )

    @m.Constraint(m.trainings, doc="(19) a device that trains picks one size from ℋ")
    def one_size(m: Any, t: int, i: int) -> Any:
        return m.z[t, i] == sum(picked for _, picked in _batches(m, t, i))

    @m.Constraint(m.trainings, doc="(19) h is that size [samples]")
    def batch_size(m: Any, t: int, i: int) -> Any:
        return m.h[t, i] == sum(size * picked for size, picked in _batches(m, t, i))


def _batches(m: Any, t: int, i: int) -> list[tuple[int, Any]]:
    return [*((size, m.picks[t, i, size]) for size in m.sizes), *overrunning_batches(m, t, i)]


def overrunning_batches(m: Any, t: int, i: int) -> list[tuple[int, Any]]:
    """The sizes that may overrun the slot, each with its binary. Only a variant's model has any."""
    overruns = m.component("overruns")
    if overruns is None:
        return []
    return [(size, overruns[t, i, size]) for size in m.sizes if (t, i, size) in overruns]


def counted(m: Any, t: int, i: int) -> Any:
    """The samples that end within the slot."""
    if not overrunning_batches(m, t, i):
        return m.h[t, i]
    return sum(size * m.picks[t, i, size] for size in m.sizes)


def add_sample_minimums(m: Any, data: JointInstance, rounded: Callable[[int], int] = int) -> None:
    """`rounded` may raise a minimum to the next sum that batches can reach."""

    @m.Constraint(m.windows, doc="(19c) each device trains enough in each window [samples]")
    def window_floor(m: Any, t: int, i: int) -> Any:
        before = int(data.earlier_samples[t - 1 :, i - 1].sum())
        need = rounded(max(physics.required_samples(data.window_samples) - before, 0))
        samples = sum(counted(m, s, i) for s in range(max(t - data.window + 1, 1), t + 1))
        return samples >= need * (1 - broken(m, "window_short", t, i))

    @m.Constraint(
        m.checked_slots, doc="(19d) all devices together train enough in each slot [samples]"
    )
    def slot_floor(m: Any, t: int) -> Any:
        need = rounded(physics.required_samples(data.slot_samples))
        samples = sum(counted(m, t, i) for i in m.devices)
        return samples >= need * (1 - broken(m, "slot_short", t))


def add_objective(m: Any, data: JointInstance) -> None:
    """Needs the form's own `task_energy` and `training_energy`."""
    energy = sum(m.task_energy.values()) + sum(m.training_energy.values())
    m.energy = pyo.Expression(expr=energy, doc="(18) all energy [J]")
    penalty: Any = 0
    if data.penalty_j:
        counts = [
            sum(m.component(name).values()) for name in ("late", "window_short", "slot_short")
        ]
        penalty = data.penalty_j * (counts[0] + counts[1] + data.devices * counts[2])
    m.cost = pyo.Objective(expr=m.energy + penalty, doc="(19) energy, plus any penalties [J]")


def read_schedule(m: Any) -> Schedule:
    data = m.origin.instance
    place, batch = np.zeros((2, data.slots, data.devices), np.int64)
    for (t, i, j), chosen in m.u.items():
        if (chosen.value or 0) > 0.5:
            place[t - 1, i - 1] = j
    for (t, i), samples in m.h.items():
        nearest = np.abs(data.batch_sizes - (samples.value or 0)).argmin()
        batch[t - 1, i - 1] = data.batch_sizes[nearest]
    return Schedule(place, batch)
